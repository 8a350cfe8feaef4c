#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/child.h"
#include "os/fd.h"
#include "os/files.h"
#include "support.h"

namespace ibp::supervisor_test {

ChildResult supervised(const Work& work, int milliseconds = 60'000) {
    // run_worker does not wait for a worker that has answered, so earlier tests may have left some.
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    ChildResult reply = run_worker(work, Deadline(Milliseconds(milliseconds)));
    return reply;
}

TEST(Supervisor, GivesTheWorkerNothingOfTheCallers) {
    const Fd inherited(dup2(STDOUT_FILENO, 50));
    const auto handler = std::signal(SIGUSR1, SIG_IGN);
    const ChildResult reply = supervised([] {
        rlimit core{};
        getrlimit(RLIMIT_CORE, &core);
        const bool clean =
            environ == nullptr && std::signal(SIGUSR1, SIG_DFL) == SIG_DFL && core.rlim_max <= 1;
        // The fifth descriptor is the listing's own.
        write_all(channel_fd, join(list_folder("/proc/self/fd"), "") +
                                  read_link("/proc/self/fd/1") + (clean ? " clean" : ""));
    });
    (void)std::signal(SIGUSR1, handler);
    EXPECT_EQ(reply.output, "01234/dev/null clean");
    EXPECT_EQ(reply.failure, "");
}

TEST(Supervisor, KeepsWhatWasSentBeforeAHang) {
    const ChildResult reply = supervised(
        [] {
            write_all(channel_fd, "so far");
            pause();
        },
        1500);
    EXPECT_TRUE(reply.timed_out);
    EXPECT_EQ(reply.output, "so far");
}

TEST(Supervisor, TellsHowTheWorkerDied) {
    EXPECT_THAT(supervised([] { (void)std::raise(SIGKILL); }).failure,
                StartsWith("killed by signal 9"));
    EXPECT_EQ(supervised([] { throw std::exception(); }).failure, "exited with status 1");
}

TEST(Supervisor, BoundsAnEndlessReply) {
    const ChildResult reply = supervised([] {
        while (write_all(channel_fd, std::string(4096, 'x'))) {
        }
    });
    EXPECT_FALSE(reply.timed_out);
    EXPECT_LE(reply.output.size(), max_reply_bytes + 4096);
}

TEST(Supervisor, AWorkerThatDiesIsNotWaitedForThroughItsChildren) {
    const auto leave_a_child = [] {
        if (fork() == 0) pause();
        _exit(7);
    };
    const ChildResult reply = run_worker(leave_a_child, Deadline(Milliseconds(60'000)));
    EXPECT_FALSE(reply.timed_out);
    EXPECT_EQ(reply.status, 7);
}

TEST(Supervisor, AProgramThatCannotStartIsAFailure) {
    EXPECT_THAT(Child({"/nowhere"}, {}).finish(Deadline(Milliseconds(60'000))).failure,
                HasSubstr("cannot start /nowhere"));
}

}  // namespace ibp::supervisor_test
