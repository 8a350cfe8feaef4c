#pragma once

#include <sys/types.h>

#include "text/text.h"

namespace ibp {

// CAP_IPC_LOCK, which counts in the initial user namespace only.
bool exempt_from_memlock();

// Turns a root process into `user` for good, with their groups and no capability (root stays
// root). An empty or unknown `group` is the user's own. Throws if any of that fails. The look-up
// can wait for a directory server, so this belongs under a deadline.
void become(const std::string& user, const std::string& group);

// The same for `nobody`, with no look-up and no other groups. Others than root stay as they are.
inline constexpr uid_t nobody_id = 65534;
void give_up_root();

// For a job's owner, outside the job's cgroups. The effective group is one that no user has, so the
// owner cannot trace this process or what it starts. Slurm 22.05 wants the job's as the real one.
inline constexpr gid_t unassigned_group = 65533;
void act_for_owner(uid_t uid, gid_t gid = unassigned_group);

// The first call of a program that a `Child` has spawned. It isolates itself and, if a user is
// named, becomes that user and says so with an empty line, or else with why it could not.
bool enter_as(const Strings& user_and_group);

}  // namespace ibp
