#pragma once

#include "model/variables.h"
#include "os/tree.h"

namespace ibp {

using Assignments = std::vector<Assignment>;

// Each file is read as its library reads it. Only the judged variables are kept, each with the line
// that wins: NCCL's first, and UCX's last.
Assignments parse_nccl_conf(std::string_view text, const std::string& file);

// A line that applies only to some kinds of machine gets an empty value, which stands for unknown.
Assignments parse_ucx_conf(std::string_view text, const std::string& file);

// Reads the job's files, and then only as much of the node as its settings refer to.
// `on_infiniband` names the devices that have an active port there.
JobFacts read_job_facts(const Tree& tree, const std::vector<Adapter>& devices,
                        const Variables& environment, bool in_job, bool asked,
                        const Strings& on_infiniband);

// Of this host's interfaces. Empty if they cannot all be listed.
std::vector<InterfaceAddress> list_addresses();

}  // namespace ibp
