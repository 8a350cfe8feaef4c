#pragma once

#include <map>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace ibp {

// Findings that are shown as one, since they have the same code, cause and fix. It points into its
// fleet.
struct Section {
    std::vector<std::pair<const Finding*, const Strings*>> variants;  // each with its nodes
    Strings nodes = {};
    std::map<std::string, Strings> messages = {};  // each with the nodes that gave it
    std::map<std::string, Strings> subjects = {};  // likewise

    const Finding& first() const { return *variants.front().first; }
};

// Worst first. Notes need only have the same code.
std::vector<Section> sections_of(const Fleet& fleet);

// An adapter that has a finding worse than a note.
struct NodeCard {
    std::string node;
    const Card* card;
    Severity worst;
    std::string probe;
};

// Worst first.
std::vector<NodeCard> cards_of(const Fleet& fleet);

}  // namespace ibp
