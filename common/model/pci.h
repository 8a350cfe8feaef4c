#pragma once

#include "model/keys.h"

namespace ibp {

// A port of a PCIe switch whose ACS sends traffic between an adapter and a GPU up to the CPU.
struct Redirect {
    std::string bridge;  // all three are PCI addresses
    std::string adapter;
    std::string gpu;
    IBP_KEYS(bridge, adapter, gpu)
};

// What only root can read of the PCI bus.
struct PciConfig {
    Strings nvswitch_devices;  // globs, as for ignore_devices
    std::vector<Redirect> redirects;
    IBP_KEYS(nvswitch_devices, redirects)
};

// Whether a setting's shell globs name a device. Its name is empty if it has no driver.
bool is_named_by(const Strings& globs, const std::string& name, const std::string& pci_address);

}  // namespace ibp
