#pragma once

// What a technician needs to find an adapter, and its vendor to replace it.

#include <string>
#include <vector>

#include "model/facts.h"

namespace ibp {

struct CardDetail {
    const char* key;    // in JSON
    const char* label;  // in text
    std::string value;  // empty if it is not known
};
using CardDetails = std::vector<CardDetail>;

// Always the same details, in the same order.
CardDetails card_of(const Adapter& adapter);

// "  NAME: model MT4129, PCI 0000:9a:00.0, slot 4", in lines that break only between details.
// Empty if nothing is known.
std::string card_text(const std::string& name, const CardDetails& card);

// False for the notes about the network's set-up, which every port of a healthy node may have.
bool concerns_cards(std::string_view code);

}  // namespace ibp
