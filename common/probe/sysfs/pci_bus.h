#pragma once

// What any user can see of the cards and GPUs on the PCI bus. No driver is asked to do anything.

#include <vector>

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// The adapters on the PCI bus that have no RDMA device.
std::vector<BareCard> find_bare_cards(const Tree& tree);

// The GPUs that are made for computing, and that have their maker's driver.
std::vector<Gpus> find_gpus(const Tree& tree);

Gpus::Access find_access(const Tree& tree, Gpus::Make make);

// Whether this is one of the ConnectX functions through which an HGX board manages its NVSwitches.
// They look like InfiniBand adapters, and lead to no other node.
bool manages_nvswitch(const Tree& tree, const Adapter& device, const Hardware& hardware);

}  // namespace ibp
