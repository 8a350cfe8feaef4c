#pragma once

#include <optional>
#include <string>

#include "fleet/fleet.h"

namespace ibp {

// A JSON report, as far as a summary needs it.
struct ParsedReport {
    // Each with the nodes that have it. A name is empty if the report is too damaged to say.
    std::vector<std::pair<NodeResult, Strings>> results;

    // Only those of `fabric` and `summary` have these.
    std::optional<Verdict> verdict_of_all = {};
    std::vector<std::pair<Finding, Strings>> between = {};
    Strings missing = {};
};

// Takes any text that was meant to be a report. Nothing if it is some other JSON. The names in its
// host lists come out of `names_left`, and past that it throws std::length_error.
std::optional<ParsedReport> parse_report(const std::string& text, std::size_t& names_left);

}  // namespace ibp
