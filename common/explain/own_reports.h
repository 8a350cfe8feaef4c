#pragma once

// What ib-preflight itself wrote into a log: refusals, warnings, syslog lines, and the reports of
// `check`, `health`, `fabric` and `summary`.

#include <string>
#include <string_view>
#include <vector>

#include "explain/fragments.h"

namespace ibp::explain {

struct OwnFinding {
    Code code;
    Weight weight;
    std::string nodes;  // a host list as the log has it, or empty
};

class OwnReports {
public:
    // `at` is where the line's mark starts.
    std::vector<OwnFinding> from_text(std::string_view line, std::size_t at);
    static std::vector<OwnFinding> from_json(std::string_view line);

private:
    std::string node_;  // of the last headline, since a node's report names it only there
};

}  // namespace ibp::explain
