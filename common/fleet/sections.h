#pragma once

#include <map>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace ibp {

// One finding of the summary.
struct Section {
    Severity severity;
    std::string code;
    std::string remedy;
    Strings nodes = {};
    std::map<std::string, Strings> messages = {};  // each with the nodes that gave it
    std::map<std::string, Strings> subjects = {};  // likewise

    void add(const std::string& message, const std::string& subject, const Strings& more);
};

// Worst first.
std::vector<Section> sections_of(const Fleet& fleet);

}  // namespace ibp
