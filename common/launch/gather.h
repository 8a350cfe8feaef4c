#pragma once

#include <string>

#include "model/facts.h"
#include "os/child.h"
#include "probe/probe.h"
#include "settings/settings.h"

namespace ibp {

// Whose view of the node is wanted, and how the probe is started.
struct Vantage {
    enum class Start {
        fork,
        fork_supervised,  // the caller goes on to become the job
        spawn,            // so that the caller's LD_LIBRARY_PATH and LD_PRELOAD are left behind
    };

    std::string user;  // empty: the caller's
    std::string group;
    std::string sysroot;
    Start start = Start::fork;
    bool environment = false;  // the caller's environment is the job's
    bool asked = false;        // as in Facts

    // What a launch has no time for.
    bool slots = false;  // which reports show, and no rule uses
    bool gpus = false;
    bool pci_config = false;  // ACS and VPD, if the caller may read them
    bool counters = false;    // and their history
    bool enforcement = false;
};

// Completes facts that hold the limits.
void gather(const Settings& settings, const Vantage& vantage, Facts& facts);

// What a probe's reply, and the way that it ended, add up to.
Survey survey_of(const ChildResult& reply);

// The command's hidden subcommand for a spawned probe. Returns false if the arguments are not what
// `gather` passes.
inline constexpr const char* worker_subcommand = "--internal-worker";
bool serve_probe(const Strings& arguments);

}  // namespace ibp
