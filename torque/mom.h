#pragma once

#include <sys/types.h>

#include "limits/limits.h"

namespace ibp {

// The nearest root-owned pbs_mom among this process's ancestors, then that one's parent if it is
// the same program. On a job's first node those are the fork that becomes the job's shell and the
// daemon, which starts MPI ranks; on a sister there is only the daemon.
std::vector<pid_t> find_moms();

// Tells the limits of whichever is left with less.
Limits raise_moms(const std::vector<pid_t>& moms, const Targets& targets);

// One of Torque's commands, from the bin beside pbs_mom's sbin.
std::string torque_command(pid_t mom, const std::string& name);

// Whether the daemon has another job than this one, or may have.
bool has_other_jobs(pid_t daemon, bool first_node);

}  // namespace ibp
