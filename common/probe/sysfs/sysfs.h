#pragma once

// What sysfs says about RDMA devices. Reading a port's files calls its driver, which can hang.

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// Each of these throws where it cannot tell, or past max_devices or max_ports.

// With their names and PCI addresses. Neither those nor their slots are asked of a driver.
std::vector<Adapter> list_devices(const Tree& tree);
void find_slots(const Tree& tree, std::vector<Adapter>& devices);

// From each device's name to its entry in /dev/infiniband: "uverbs0". An entry whose device cannot
// be read is under "".
std::map<std::string, std::string> list_uverbs(const Tree& tree);

// False for a tree that was copied without its GIDs, which every InfiniBand port has.
bool shows_gids(const Tree& tree, const std::vector<Adapter>& devices);

// For what sysfs lists but jobs do not use through verbs.
Adapter::Skipped reason_to_skip(const Tree& tree, const std::string& device, bool has_uverbs);

Hardware read_hardware(const Tree& tree, const std::string& device);
std::vector<Port> read_ports(const Tree& tree, const std::string& device, bool gids_are_shown);
// Sets what the GIDs in a RoCE port's folder say of its address.
void find_address(const Tree& tree, const std::string& folder, Port& port);

// Nothing for a port that has no counters. On InfiniBand each read is a firmware command.
std::optional<Reading> read_counters(const Tree& tree, const std::string& device, const Port& port);

// What any user can see of the cards and GPUs on the PCI bus. No driver is asked to do anything.

// The adapters on the PCI bus that have no RDMA device.
std::vector<BareCard> find_bare_cards(const Tree& tree);

// The GPUs that are made for computing, and that have their maker's driver.
std::vector<Gpus> find_gpus(const Tree& tree);

// Whether this is one of the ConnectX functions through which an HGX board manages its NVSwitches.
// They look like InfiniBand adapters, and lead to no other node.
bool manages_nvswitch(const Tree& tree, const Adapter& device);

}  // namespace ibp
