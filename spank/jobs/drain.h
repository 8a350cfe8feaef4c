#pragma once

// Draining a node without letting a fault on all nodes drain the cluster.

#include <functional>
#include <string>

#include "jobs/slurm.h"
#include "os/process.h"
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

// Whether a fault that root finds now could be the doing of a job.
inline bool a_job_may_interfere() { return is_in_a_step(getpid()) || users_are_at_work(); }

inline constexpr Milliseconds time_to_drain(31'000);

// Any number of nodes may call it at once, but each only once at a time: see DrainLock.
DrainResult drain_within_limit(const std::string& node, const std::string& reason,
                               const DrainLimit& limit, const AskSlurm& ask,
                               Milliseconds patience = time_to_drain);

// What the prolog and the exit hook hold while they drain, so that neither sees a drain that the
// other is about to take back.
struct DrainLock {
    explicit DrainLock(Deadline deadline);

    Fd file;  // none if it cannot be made, which stops no drain
    bool timed_out = false;
};

// Readies this process for `ask_slurm`, and waits for up to `longest` by the node's name, since
// many nodes may come to drain at once.
void prepare_to_drain(const std::string& node, Milliseconds longest);

}  // namespace ibp
