#pragma once

// The only code that touches a driver. It runs as a worker: see os/supervisor.h.

#include <optional>
#include <string>

#include "model/variables.h"

namespace ibp {

struct ProbeRequest {
    std::string user = {};  // root becomes this user first; empty: stay as the caller is
    std::string group = {};
    std::string sysroot = {};
    Limit memlock = Limit::unlimited;
    Depth depth = Depth::quick;
    Limit to_register{0};
    Strings ignore_devices = {};
    Strings wanted_devices = {};    // globs of those that are tried even if they manage NVSwitches
    Strings nvswitch_devices = {};  // globs of those that root has found to do so
    bool for_a_job = false;         // its files are read, and what its settings refer to
    bool asked = false;             // as in Facts
    Variables environment = {};

    // Never for a launch.
    bool slots = false;
    bool gpus = false;
    bool counters = false;
    Strings refusing_ports = {};        // their counters are left alone
    std::string plugstack_sample = {};  // if set, it asks whether Slurm loads the plugin
    std::string slurm_conf = {};
};

// As JSON, for a probe that is spawned, which looks at this host. The user is passed beside it,
// since a name need not be printable.
std::string write_request(const ProbeRequest& request);
std::optional<ProbeRequest> read_request(const std::string& text);

// Writes its reply to channel_fd.
void probe(const ProbeRequest& request);

}  // namespace ibp
