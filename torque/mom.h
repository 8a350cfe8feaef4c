#pragma once

#include <sys/types.h>

#include <vector>

#include "limits/limits.h"

namespace ibp {

// The nearest root-owned pbs_mom among this process's ancestors, then that one's parent if it is
// the same program. On a job's first node those are the fork that becomes the job's shell and the
// daemon, which starts MPI ranks; on a sister there is only the daemon.
std::vector<pid_t> find_moms();

// Tells the limits of whichever is left with less.
Limits raise_moms(const std::vector<pid_t>& moms, const Targets& targets);

}  // namespace ibp
