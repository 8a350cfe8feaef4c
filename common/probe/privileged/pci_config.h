#pragma once

// The two things that only root can read: a bridge's ACS and a card's VPD. This runs in a worker of
// its own, which opens these files for reading and loads no library.

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

struct PciConfig {
    Strings nvswitch_devices;  // globs, as for ignore_devices
    std::vector<Redirect> redirects;
};

template <class Visit>
void keys(PciConfig& config, Visit visit) {
    visit("nvswitch_devices", config.nvswitch_devices);
    visit("redirects", config.redirects);
}

// What cannot be read is left out. Devices that the globs name are not read.
PciConfig read_pci_config(const Tree& tree, const Strings& ignore_devices);

}  // namespace ibp
