#pragma once

#include "launch/request.h"

namespace ibp {

// What libexec/ib-preflight/slurm-prolog does, as root, with a request for `health`. Slurm drains a
// node whose prolog fails, and heeds no limit in that, so this is true only if the node is broken
// and out of service already.
bool run_slurm_prolog(Request request);

// To syslog and to stderr.
void log_for_prolog(const std::string& text);

}  // namespace ibp
