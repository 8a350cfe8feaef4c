#pragma once

#include "model/variables.h"
#include "os/tree.h"

namespace ibp {

// Reads the job's files, and then only as much of the node as its settings refer to.
JobFacts read_job_facts(const Tree& tree, const std::vector<Adapter>& devices,
                        const Variables& environment, bool in_job, bool asked);

}  // namespace ibp
