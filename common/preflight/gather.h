#pragma once

#include <string>

#include "model/facts.h"
#include "os/supervisor.h"
#include "probe/probe.h"
#include "settings/settings.h"

namespace ibp {

// Whose view of the node is wanted, and how the probe is started.
struct Vantage {
    std::string user;  // empty: the caller's
    std::string group;
    std::string sysroot;
    std::string command;        // spawn this ib-preflight for the probe; empty: fork
    std::optional<Reply> lost;  // start no probe: one was started, and this is all that is known
    bool environment = false;   // the caller's environment is the job's
};

// Completes facts that hold the limits.
void gather(const Settings& settings, const Vantage& vantage, Facts& facts);

// The command's hidden subcommand, which is the supervisor of a spawned probe.
inline constexpr const char* probe_subcommand = "--internal-probe";
// Returns only if the arguments are not what `gather` passes.
void serve_probe(const Strings& arguments);

}  // namespace ibp
