// Slurm's own programs. They are run rather than linked, since libslurm changes with each release.
#pragma once

#include "os/child.h"
#include "os/identity.h"

namespace ibp {

// Whether they find their controller by this variable of ours.
inline bool leads_to_controller(std::string_view name) {
    return one_of(name, {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET"}) &&
           has_variable(std::string(name));
}

// Runs "scontrol", "sinfo" or the like from the Slurm that this was built for, or else from PATH.
ChildResult ask_slurm(Strings command, Deadline deadline);

inline Strings update_node(const std::string& node, const std::string& state,
                           const Strings& more = {}) {
    return joined({"scontrol", "update", "NodeName=" + node, "State=" + state}, more);
}

// Those of "--jobs=ID" or "--steps=ID". Empty if the controller does not say.
Strings nodes_in_queue(const std::string& which, Deadline deadline);

// srun, with `options`, for a rank of `fabric` with `flags` on each node, beside whatever else runs
// there.
Strings command_for_ranks(const Strings& options, const Strings& flags);

// In one printable line: the last that a program said, or else how it ended.
std::string complaint_of(const ChildResult& result);

// For sinfo's StateComplete, such as "idle+drain".
inline bool is_out_of_service(const std::string& state) {
    return any(split(state, '+'), [](const std::string& part) {
        return one_of(part, {"drain", "down", "fail"});
    });
}

}  // namespace ibp
