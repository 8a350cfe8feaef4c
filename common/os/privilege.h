#pragma once

#include "text/text.h"

namespace ibp {

// CAP_IPC_LOCK, which counts in the initial user namespace only.
bool exempt_from_memlock();

// Turns a root process into `user` for good, with their groups and no capability (root stays
// root). An empty or unknown `group` is the user's own. Throws if any of that fails. The look-up
// can wait for a directory server, so this belongs under a deadline.
void become(const std::string& user, const std::string& group);

// The same for work that needs no user's rights, so with no look-up. Others than root stay as they
// are.
void give_up_root();

// The first call of a program that a `Child` has spawned. It isolates itself and, if a user is
// named, becomes that user and says so with an empty line, or else with why it could not.
bool enter_as(const Strings& user_and_group);

}  // namespace ibp
