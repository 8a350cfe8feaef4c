#pragma once

#include "explain/evidence.h"
#include "text/text.h"

namespace ibp::explain {

struct LikelyCause {
    Code code;
    std::vector<Code> others = {};  // at most two, likeliest first
    Quote line = {};
    std::optional<Quote> hint = {};  // the line that decided among the codes
    Strings nodes = {};              // implicated
    Strings reported_by = {};
    std::string peer = {};  // that the reporters could not reach
    bool is_our_own = false;
};

// A line that is no cause, but that the reader will ask about.
struct Remark {
    std::string meaning;
    Quote line;
};

struct Diagnosis {
    std::vector<LikelyCause> causes;  // first cause first
    std::vector<Remark> remarks;      // only where there is no cause
    bool too_many_hosts = false;
};

Diagnosis diagnose(const LogEvidence& evidence);

}  // namespace ibp::explain
