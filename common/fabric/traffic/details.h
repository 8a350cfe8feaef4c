#pragma once

// What only a node can tell about a port that has failed.

#include "fabric/plan/messages.h"
#include "probe/verbs/queues.h"

namespace ibp::fabric {

// Completes all but its card and its route.
void describe_port(const Tree& tree, const PortQueues& port, PortDetail& detail);

// If the kernel says that it has no route from that RoCE endpoint to the peer, the command that
// shows it. RDMA then asks ARP for the peer all the same, so its own error does not tell.
std::string missing_route(const Endpoint& from, const Address& peer);

}  // namespace ibp::fabric
