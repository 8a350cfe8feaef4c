// What shows that a port which is down was meant to work, and is no spare that was never cabled.
#pragma once

#include "model/history.h"
#include "os/tree.h"

namespace ibp {

// What `health` has kept in this folder. Empty if there is none, or if a user could have written
// it.
History stored_history(const Tree& tree, const std::string& state_dir);

// In words; empty if nothing does. On InfiniBand this can cost a firmware command.
std::string find_sign_of_use(const Tree& tree, const Adapter& adapter, const Port& port,
                             const std::string& state_dir);

}  // namespace ibp
