// The routes and ARP settings that a node with several RoCE ports depends on.
#pragma once

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// It asks no name server, and sends no packet.
IpNetwork read_ip_network(const Tree& tree);

}  // namespace ibp
