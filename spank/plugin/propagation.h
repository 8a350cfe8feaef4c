#pragma once

// After the last hook, Slurm sets each soft limit to what the submit host had, which it passes in
// SLURM_RLIMIT_<NAME>.

#include "limits/limits.h"

namespace ibp {

// The soft limit that Slurm will set, given that variable; nothing if it leaves the limit alone.
inline std::optional<Limit> propagated_limit(std::string_view variable, Limit hard) {
    // 'U' marks --propagate, under which a value above the hard limit is an error, not capped.
    const bool by_user = starts_with(variable, "U");
    const auto value = parse_count(variable.substr(by_user ? 1 : 0));
    if (!value || (by_user && *value > hard)) return std::nullopt;
    return std::min(*value, hard);
}

// `daemon` is the limit that slurmstepd started with, and `task` what PAM has left of it.
inline Origin::Kind origin_in_step(rlimit daemon, rlimit task, std::optional<Limit> propagated,
                                   bool hard_limit_binds) {
    if (!hard_limit_binds && propagated && *propagated < Limit{task.rlim_max}) {
        return Origin::propagation;
    }
    const bool by_hard = hard_limit_binds || propagated;
    const bool changed =
        by_hard ? task.rlim_max != daemon.rlim_max : task.rlim_cur != daemon.rlim_cur;
    return changed ? Origin::pam : Origin::daemon;
}

}  // namespace ibp
