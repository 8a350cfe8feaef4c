#pragma once

// Work that may hang for ever, in a driver or a file server, runs two processes away:
//
//     caller -> supervisor -> worker
//
// The supervisor does nothing that can hang. It keeps the deadline and exits, so the caller can
// always reap it, and a worker that cannot be killed never becomes the caller's child.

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
    std::string failure;  // how it ended, if not well
};

using Work = std::function<void()>;

// Forks the supervisor. The worker gets default signals, no environment, no core dump, /dev/null
// for stdio and no other descriptor than reply_fd.
Reply run_supervised(const Work& work, Deadline deadline);

// Spawns a program that calls `supervise`, so that it has neither the caller's memory nor its
// environment.
Reply spawn_supervised(const Strings& command, Deadline deadline);

// Makes this process the supervisor; reply_fd must be open.
[[noreturn]] void supervise(const Work& work, Deadline deadline);

// "killed by signal 11 (Segmentation fault)"; empty for an exit status of 0.
std::string describe_ending(int wait_status);

}  // namespace ibp
