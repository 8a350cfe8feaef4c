#pragma once

#include <string>

namespace ibp {

// This host's name as the kernel has it, which may be fully qualified.
std::string host_name();
std::string short_name(const std::string& host);
// Empty if it is not set.
std::string environment_value(const char* name);

// CAP_IPC_LOCK, which counts in the initial user namespace only.
bool exempt_from_memlock();

// Turns a root process into `user` for good, with their groups and no capability (root stays
// root). An empty or unknown `group` is the user's own. Throws if any of that fails. The look-up
// can wait for a directory server, so this belongs under a deadline.
void become(const std::string& user, const std::string& group);

// The same for work that needs no user's rights, so with no look-up. Others than root stay as they
// are.
void give_up_root();

}  // namespace ibp
