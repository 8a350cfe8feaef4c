// Whether to set a node offline, decided without privilege from what pbsnodes has told root.
//
// Torque cannot do that on a condition, and does not say when a node went offline. So a node
// counts, goes offline, counts again, and comes back if there are now too many. Nodes that fail
// together may all come back. Each then tries again at the next job that it refuses.
#pragma once

#include "launch/launch.h"

namespace ibp {

// For each call to the server.
inline constexpr Milliseconds time_for_torque(8000);

// The codes of the findings that are a reason for root to look at the node; empty if there is none.
std::string suspected_faults(const Request& request, const std::optional<Reply>& reply);

struct Offlining {
    std::string host;  // as the kernel has it
    std::string fault;
    DrainLimit limit;
    ChildResult before;  // of `pbsnodes -a`
    ChildResult set = {};
    ChildResult after = {};
};

// These give pbsnodes' arguments, one to a line, or nothing. They tell syslog where the node
// stands.
std::string arguments_to_set_offline(const Offlining& steps);
std::string arguments_to_take_back(const Offlining& steps);

// Why one of Torque's commands failed.
std::string complaint_in(const ChildResult& result);

}  // namespace ibp
