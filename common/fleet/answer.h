#pragma once

#include <optional>
#include <string>

#include "fleet/fleet.h"

namespace ibp {

// One node's JSON report, as far as a summary needs it.
struct Answer {
    std::string node;  // empty if the report is too damaged to say
    Fleet::State state;
    std::vector<Fleet::Card> cards = {};
};

// Takes any text that was meant to be a report. Nothing if it is some other JSON.
std::optional<Answer> read_answer(const std::string& text);

}  // namespace ibp
