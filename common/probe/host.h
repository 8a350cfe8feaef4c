#pragma once

// Facts about a node that belong to no RDMA device.

#include <vector>

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

void read_host(const Tree& tree, Host& host);

std::vector<BareCard> find_bare_cards(const Tree& tree, const Strings& ignored);

}  // namespace ibp
