#pragma once

// Draining a node without letting a fault on all nodes drain the cluster.

#include "jobs/slurm.h"
#include "launch/launch.h"
#include "os/process.h"

namespace ibp {

struct DrainResult {
    bool out_of_service = false;
    std::string account;  // what was done, and why no more, for the log
};

// `ask_slurm`, with SLURM_TIME_FORMAT=%s in the environment.
using AskSlurm = std::function<ChildResult(Strings, Deadline)>;

// A line of sinfo: the nodes of one partition that are in the same state.
struct NodeState {
    std::string partition;
    std::string nodes;
    std::size_t count = 0;
    bool out_of_service = false;
    bool powered_up = true;
    std::int64_t since = 0;
    std::string reason;
    std::string state;  // such as "idle+drain"

    bool drained_by_us() const {
        return out_of_service && starts_with(reason, drain_reason_prefix);
    }
};

struct Listing {
    std::vector<NodeState> all;
    std::vector<NodeState> own;  // the caller's node in each of its partitions; none after an error
    std::string error;
};

// All nodes, unless only this one is wanted `alone`.
Listing list_nodes(const AskSlurm& ask, const std::string& node, bool alone, Deadline deadline);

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
    explicit DrainLock(Deadline deadline, const char* path = "/run/ib-preflight.lock");

    Fd file;  // none if it cannot be made, which stops no drain
    bool timed_out = false;
};

// Readies this process for `ask_slurm`, and waits for up to `longest` by the node's name, since
// many nodes may come to drain at once.
void prepare_to_drain(const std::string& node, Milliseconds longest);

}  // namespace ibp
