#pragma once

// What sysfs says about RDMA devices. Reading a port's files calls its driver, which can hang.

#include <map>
#include <string>
#include <vector>

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// Throws past most_devices.
Strings list_devices(const Tree& tree);

// From each device's name to its entry in /dev/infiniband: "uverbs0".
std::map<std::string, std::string> list_uverbs(const Tree& tree);

bool matches_any(const Strings& globs, const std::string& name);

// False for what sysfs lists but jobs do not use through verbs.
bool is_adapter(const Tree& tree, const std::string& device, bool has_uverbs);

Hardware read_hardware(const Tree& tree, const std::string& device);
std::vector<Port> read_ports(const Tree& tree, const std::string& device);

}  // namespace ibp
