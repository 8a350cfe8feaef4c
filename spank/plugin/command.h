#pragma once

// The installed command, which does for the plugin all that is more than raising a limit.

#include "launch/handover.h"
#include "os/child.h"
#include "slurm_api.h"

namespace ibp {

std::string installed_command();

// Runs one of its hidden subcommands, with no other environment than is given here.
ChildResult ask_command(const char* subcommand, const LaunchRequest& request,
                        const Strings& environment, Milliseconds patience);

// The job's variables that the check judges, as NAME=VALUE.
Strings judged_variables(spank_t spank);

// Whether the step's command is `ib-preflight fabric`. It looks at the user's paths, so root must
// not call it.
bool runs_fabric(spank_t spank);

}  // namespace ibp
