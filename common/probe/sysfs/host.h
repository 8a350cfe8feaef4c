#pragma once

// What a node's files say of things other than its devices.

#include "model/variables.h"
#include "os/tree.h"

namespace ibp {

Host read_host(const Tree& tree);

// On a node with EFA, sets whether NCCL would find the plugin without which it cannot use that. It
// looks where this process's loader would, and loads nothing.
void find_net_plugin(const Tree& tree, const std::vector<Adapter>& devices,
                     const JobSettings& settings, JobFacts& job);

// Of uDAPL's registry, dat.conf.
struct DatEntry {
    std::string name;
    std::string library;
    std::string device;  // with port 0, a network interface
    int port = 0;
};

// Comments, and lines that are no entry, are passed over.
std::vector<DatEntry> parse_dat_conf(const std::string& text);

std::vector<StaleEntry> find_stale_entries(const Tree& tree);

// The rdma.max, of this process's cgroup or of one above it, that allows no more of `device`.
// Empty if there is none to be seen. The controller refuses with EAGAIN, but so can a driver.
// Only opening the device wants a handle; every other call wants objects.
std::string find_exhausted_cgroup(const Tree& tree, const std::string& device, bool wants_handle);

}  // namespace ibp
