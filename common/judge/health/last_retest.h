// What a retest makes of its report, and what the tested node keeps of that.
#pragma once

#include "model/finding.h"
#include "settings/load.h"

namespace ibp {

// A stored format: see tests/stored. Times are in seconds since 1970.
struct LastRetest {
    Findings faults;  // until a retest passes
    std::int64_t time = 0;
    std::vector<std::int64_t> resumed = {};
    IBP_KEYS(faults, time, resumed)
};

// What is damaged counts as nothing.
LastRetest read_last_retest(const std::string& text);

struct RetestEvidence {
    std::string node;
    std::string report;    // of `fabric`, as JSON
    std::string own_line;  // from `health --as-strict --format=line`
    bool resumes = false;  // if it passes
    std::int64_t time = 0;
};

struct RetestVerdict {
    std::string line;         // in the form of `own_line`
    std::string record = {};  // one line, to replace the stored one; empty to leave that
};

RetestVerdict judge_retest(const RetestEvidence& evidence, const LastRetest& last);

// For `health`.
void add_faults_of(const LastRetest& last, const std::string& node,
                   const Configuration& configuration, Findings& findings);

}  // namespace ibp
