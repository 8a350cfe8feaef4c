#pragma once

#include <string>

#include "os/tree.h"

namespace ibp {

// The rdma.max, of this process's cgroup or of one above it, that allows no more of `device`.
// Empty if there is none to be seen. The controller refuses with EAGAIN, but so can a driver.
// Only opening the device wants a handle; every other call wants objects.
std::string find_exhausted_cgroup(const Tree& tree, const std::string& device, bool wants_handle);

}  // namespace ibp
