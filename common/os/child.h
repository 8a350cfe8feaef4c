// Whatever may hang for ever, in a driver, a file server or a call to the scheduler, runs in a
// child process. The caller keeps the deadline, and never waits long for a child that it has
// killed.
#pragma once

#include "os/channel.h"
#include "os/files.h"
#include "text/text.h"

namespace ibp {

// The child's end of its channel.
inline constexpr int channel_fd = 3;

struct ChildResult {
    std::string output;   // untrusted, and perhaps cut short
    int status = -1;      // if it exited
    std::string failure;  // how it ended, if not well
    std::string errors = {};
    bool timed_out = false;

    bool ok() const { return failure.empty(); }
};

using Work = std::function<void()>;

// One that cannot be started has a closed channel, and its result says why.
class Child {
public:
    // Forks. The child is killed when this process ends.
    explicit Child(const Work& work);
    // Spawns one of our programs, which so has none of this process's memory. It calls `isolate`.
    Child(const Strings& command, const Strings& environment, bool shares_stderr = false);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { finish(Deadline(Milliseconds(0))); }

    // Reads until it ends, and kills it at the deadline.
    ChildResult finish(Deadline deadline);

    Channel channel;

private:
    friend ChildResult run_worker(const Work& work, Deadline deadline);
    friend ChildResult run_program(const Strings& command, Deadline deadline, bool keep_errors);

    Fd open_channel();
    void read_to_end(Deadline deadline);
    bool ends_by(Deadline deadline) const;

    pid_t pid_ = -1;
    std::string failure_;  // to start
    Channel errors_;
};

// Forks a child that is isolated, has no environment and answers on channel_fd. One that has
// finished, or cannot be killed, may stay the caller's child, so the caller should soon exit.
ChildResult run_worker(const Work& work, Deadline deadline);

// The same for one whose answer is what `work` returns.
inline ChildResult ask_worker(const std::function<std::string()>& work, Deadline deadline) {
    return run_worker([&] { write_all(channel_fd, work()); }, deadline);
}

// Runs another's program, found on PATH, with no input and this process's environment and signals.
// At the deadline it gets SIGTERM, on which srun kills its tasks, and then two seconds more.
ChildResult run_program(const Strings& command, Deadline deadline, bool keep_errors = true);

// Becomes that program, or says on stderr why it cannot and exits as a shell would.
[[noreturn]] void execute(const Strings& command, const std::string& speaker = "");

// Gives this process a session of its own, the standard signals' defaults, no core dump, /dev/null
// for stdio and no other descriptor than channel_fd. It is killed when its parent ends.
void isolate(bool keeps_stderr = false);
// The last of those, which a fork or a change of user undoes.
void die_with_parent();

// "killed by signal 11 (Segmentation fault)"; empty for an exit status of 0.
std::string describe_ending(int wait_status);

}  // namespace ibp
