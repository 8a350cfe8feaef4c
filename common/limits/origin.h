#pragma once

#include "limits/limits.h"

namespace ibp {

struct Ancestor {
    std::string name;
    rlimit memlock;
    std::string service = {};
};

// Follows a limit up the ancestors, nearest first, for as long as they share it.
Origin trace_origin(rlimit own, bool follow_hard, const std::vector<Ancestor>& ancestors,
                    bool container);

// Raises the limits of a command, if `raising`, and traces the origin of its locked memory where
// that matters.
Limits raise_own_limits(const Settings& settings, bool raising);

}  // namespace ibp
