#pragma once

// The only code that touches a driver. It runs as a worker: see os/child.h.

#include "model/variables.h"
#include "os/tree.h"
#include "settings/plan.h"

namespace ibp {

// What the probe looks at, beyond the adapters that the settings name.
struct ProbeOptions {
    std::string sysroot = {};
    bool in_job = false;  // this process has the job's variables and its working folder
    bool asked = false;   // as in Facts

    // What a launch has no time for.
    bool details = false;  // PCI slots and GPUs
    PciConfig pci = {};
    bool counters = false;
    Strings refusing_ports = {};  // their counters are left alone
    std::function<PluginUse()> find_plugin_use = {};
};

// The routes and ARP settings that a node with several RoCE ports depends on. It asks no name
// server, and sends no packet.
IpNetwork read_ip_network(const Tree& tree);

// Writes its reply to channel_fd.
void probe(const Settings& settings, const ProbeOptions& options, const Variables& environment);

// This node's facts, as this process's user sees them under these limits; or those of a tree of
// files, which has no limits. The caller should soon exit, as after `run_worker`.
Facts gather(const Plan& plan, const std::optional<Limits>& limits, const ProbeOptions& options,
             Deadline deadline);

}  // namespace ibp
