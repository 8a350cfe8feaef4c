#pragma once

// Facts about a node that belong to no RDMA device.

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

void read_host(const Tree& tree, Host& host);

}  // namespace ibp
