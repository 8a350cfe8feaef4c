#pragma once

#include <sys/types.h>

#include "settings/settings.h"

namespace ibp {

using Resource = decltype(RLIMIT_MEMLOCK);

struct Target {
    Resource resource;
    std::string name;  // as in RLIMIT_<name>
    Limit limit;       // 0 raises nothing
};
using Targets = std::vector<Target>;

// Locked memory first. Without `raising` it is there all the same, so that it is measured.
Targets targets_of(const Settings& settings, bool raising);

rlimit limit_of(pid_t pid, Resource resource);

// Raises one limit of process `pid` (0: this one) as far towards the target as the caller may,
// lowers none, and enters that in `limits`. `would_have` is the soft limit that the job gets if
// this does nothing; by default, the present one. Tells what the job is to get, if that is more.
std::optional<Limit> raise_limit(pid_t pid, const Target& target, Limits& limits,
                                 std::optional<Limit> would_have = std::nullopt);

Limits raise_limits(pid_t pid, const Targets& targets);

// What a mode that raises locked memory would have made of `limits`, as far as this process may
// raise its own. Its limit is left as it was.
Limits limits_if_raised(Limits limits, const Settings& settings);

}  // namespace ibp
