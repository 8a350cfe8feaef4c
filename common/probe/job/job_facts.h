#pragma once

#include "os/tree.h"
#include "probe/probe.h"

namespace ibp {

// Reads the job's files, and then only as much of the node as its settings refer to.
JobFacts read_job_facts(const Tree& tree, const ProbeRequest& request,
                        const std::vector<Adapter>& devices);

}  // namespace ibp
