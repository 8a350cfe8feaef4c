#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "text/text.h"

namespace ibp {

struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    std::string name;    // as `ps` shows it; any process can choose its own
    bool root = false;   // every one of its user ids is 0
    bool dying = false;  // it has ended or been killed
};

// Nothing if it is gone or hidden.
std::optional<Process> find_process(pid_t pid);

// By its cgroups, which are Slurm's.
bool is_in_a_step(pid_t pid);

// Whether a living process of others than root is in a step of Slurm's, or has an adapter open.
bool users_are_at_work();

// This process's parent, then that one's, and so on as far as /proc shows them.
std::vector<Process> ancestors();

// The path of a process's executable, also if an upgrade has since replaced it.
std::string executable_of(pid_t pid);

// From /proc, since prlimit does not show a user the limits of root's processes.
std::optional<rlimit> memlock_of(pid_t pid);

// The systemd service that a process runs in, if any.
std::string service_of(pid_t pid);
bool in_container();

// In the first five minutes, links may still be coming up.
bool has_just_booted();

}  // namespace ibp
