#pragma once

#include "text/text.h"

namespace ibp::explain {

// Cuts bytes into lines without colour codes or NULs, however the bytes arrive. A carriage return
// also ends a line, since progress bars are drawn with it.
class LineCutter {
public:
    // A longer line comes in parts that overlap, so that nothing is lost at a cut.
    static constexpr std::size_t max_line = 32768;
    static constexpr std::size_t overlap = 1024;

    // The first `repeated` bytes of the line were the end of the part before.
    using Taker =
        std::function<void(std::string_view line, std::uint64_t number, std::size_t repeated)>;
    explicit LineCutter(Taker take) : take_(std::move(take)) {}

    void feed(std::string_view bytes);
    void finish();

private:
    void keep(std::string_view bytes);
    void hand_over(std::string_view line);

    Taker take_;
    std::string unfinished_;
    std::string cleaned_;
    std::uint64_t number_ = 1;
    std::size_t repeated_ = 0;  // of `unfinished_`
};

// The strings of a line of JSON as text, each ended by a carriage return. It may come in parts.
class JsonStrings {
public:
    static bool has_escapes(std::string_view line);
    std::string text_of(std::string_view part);

private:
    bool in_string_ = false;
    std::string escape_;  // unfinished
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::optional<unsigned> number_at_start(std::string_view text);

// The hosts and addresses in a line. Each result is empty where there is none, and otherwise holds
// only characters that a shell takes literally.

// The short host name that the text starts with, after any spaces.
std::string_view host_at_start(std::string_view text);

// Who printed what stands at `at`: the nearest library's prefix, or else a launcher's label.
std::string_view speaker_of(std::string_view line, std::size_t at);

// The other end of a failed connection: a host, an address, or "LID 7".
std::string peer_of(std::string_view line);

// The adapters at this end and at the other, which only Mooncake names.
std::pair<std::string_view, std::string_view> adapters_of(std::string_view line);

// From NCCL's " ib0:10.0.0.7<0>".
std::string_view interface_address(std::string_view text);

}  // namespace ibp::explain
