#pragma once

// Work that may hang for ever, in a driver or a file server, runs in a worker process. The caller
// keeps the deadline, and never waits long for a worker that it has killed.

#include <functional>
#include <string>

#include "os/deadline.h"
#include "text/text.h"

namespace ibp {

// Where a worker writes its answer.
inline constexpr int reply_fd = 3;
inline constexpr std::size_t most_reply_bytes = 4 << 20;

struct Reply {
    std::string text;  // untrusted, and perhaps cut short
    bool timed_out = false;
    std::string failure;   // how it ended, if not well
    int exit_status = -1;  // if it exited
};

using Work = std::function<void()>;

// Forks a worker, which has no environment and has called `leave_the_caller_behind`. One that has
// finished, or cannot be killed, may stay the caller's child, so the caller should soon exit.
Reply run_worker(const Work& work, Deadline deadline);

// The same, for a caller that goes on to become the job. A supervisor stands in between, which
// does nothing that can hang and so can always be reaped.
Reply run_supervised(const Work& work, Deadline deadline);

// Spawns a program as the worker, so that it has neither the caller's memory nor more of its
// environment than is given here. It must call `leave_the_caller_behind`.
Reply spawn_worker(const Strings& command, const Strings& environment, Deadline deadline);

// Gives this process a session of its own, default signals, no core dump, /dev/null for stdio and
// no other descriptor than reply_fd. It is killed when its parent ends.
void leave_the_caller_behind();

// The last of those, which a fork or a change of user undoes.
void die_with_parent();

// "killed by signal 11 (Segmentation fault)"; empty for an exit status of 0.
std::string describe_ending(int wait_status);

}  // namespace ibp
