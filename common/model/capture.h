#pragma once

// A node's facts as a file, to be judged anywhere.

#include <stdexcept>

#include "model/facts.h"

namespace ibp {

inline constexpr std::size_t max_capture_bytes = 8 << 20;

struct Capture {
    std::string node;  // what reports call it
    std::string host;  // what nodes= is matched against
    Facts facts;
    IBP_KEYS(node, host, facts)
};

// One line of JSON.
std::string write_capture(const Capture& capture);
// Throws std::runtime_error, with words that can follow the file's name.
Capture read_capture(std::string_view text);

// These throw std::length_error if there are more devices or ports than can be judged quickly.
void check_count(std::size_t count, std::size_t most, const std::string& noun);
void check_size(const Survey& survey);

}  // namespace ibp
