// The two things that only root can read: a bridge's ACS and a card's VPD.
#pragma once

#include "model/pci.h"
#include "os/deadline.h"

namespace ibp {

// Where a node's file is on this host.
using Locate = std::function<std::string(const std::string& path)>;

// Whether to look further, at the cost of two system calls.
bool has_gpu_driver();

// "nvidia" or "amdgpu" for a GPU that is made for computing and has its maker's driver, or else
// empty. Any user can tell.
std::string gpu_driver_of(const Locate& locate, const std::string& address);

// A PciConfig as JSON, from a worker that opens these files for reading and loads no library. What
// cannot be read in time is left out, and devices that the globs name are not read.
std::string read_pci_config(const Locate& locate, const Strings& ignore_devices, Deadline deadline);

// The same for this host, if the caller is root and it may have GPUs.
std::string read_own_pci_config(const Strings& ignore_devices, Deadline deadline);

}  // namespace ibp
