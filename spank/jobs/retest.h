// Root's test of one node's links. It runs `fabric` through `srun --no-allocate`, with that node as
// rank 0, and reads one line of what comes back. cli/retest.cpp has the ranks' side.
#pragma once

#include "jobs/drain.h"

namespace ibp {

// The tested node's verdict follows this, in the form of `health --format=line`.
inline constexpr const char* verdict_mark = "retest-verdict: ";

// Beyond `fabric_timeout`.
inline constexpr Milliseconds time_to_start_ranks(15'000);

struct Retest {
    std::string node;
    Strings peers;
    // "alarm" tests only the traffic, "test" the node too, and "resume" also counts towards the
    // times that it may be resumed.
    std::string purpose;
    Strings flags;  // for `fabric`
};

struct RetestOutcome {
    Look look;
    std::string report = {};  // printable
};

// After `prepare_to_drain`, as are the others.
RetestOutcome run_retest(const Retest& retest, Deadline deadline);

Strings as_flags(const std::vector<Word>& settings);

// Whether a step can start there.
bool is_up(const NodeState& state);

// Up to `most` nodes in service that share a partition with this one and that `may_serve`. They are
// the nearest by name, from both sides, since those are likely to share its switch.
Strings nearest_peers(const std::string& node, const Listing& listing, std::size_t most,
                      const std::function<bool(const std::string& name, bool idle)>& may_serve);

// Slurm runs it for a retest, and runs no epilog. It is true where that cannot be told.
bool site_has_own_prolog(Deadline deadline);

}  // namespace ibp
