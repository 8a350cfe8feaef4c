#pragma once

// Draining a node without letting a fault on all nodes drain the cluster.

#include <functional>
#include <string>

#include "jobs/slurm.h"
#include "settings/settings.h"

namespace ibp {

// Drains whose reason starts so count towards the limit.
inline constexpr const char* drain_reason_prefix = "ib-preflight: ";

struct DrainResult {
    bool out_of_service = false;
    std::string account;  // what was done, and why no more, for the log
};

// `ask_slurm`, with SLURM_TIME_FORMAT=%s in the environment.
using AskSlurm = std::function<ChildResult(Strings, Deadline)>;

// Ends within 31 s. Any number of nodes may call it at once, but each only once at a time.
DrainResult drain_within_limit(const std::string& node, const std::string& reason,
                               const DrainLimit& limit, const AskSlurm& ask);

}  // namespace ibp
