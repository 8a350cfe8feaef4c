#pragma once

#include <vector>

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// The adapters on the PCI bus that have no RDMA device. No driver is asked.
std::vector<BareCard> find_bare_cards(const Tree& tree);

}  // namespace ibp
