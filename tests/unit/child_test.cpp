#include "os/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/fd.h"
#include "os/files.h"
#include "support.h"

namespace ibp::child_test {

ChildResult worked(const Work& work, int milliseconds = 60'000) {
    // run_worker does not wait for a worker that has answered, so earlier tests may have left some.
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    ChildResult reply = run_worker(work, Deadline(Milliseconds(milliseconds)));
    return reply;
}

TEST(Child, GivesTheWorkerNothingOfTheCallers) {
    const Fd inherited(dup2(STDOUT_FILENO, 50));
    const auto handler = std::signal(SIGUSR1, SIG_IGN);
    const ChildResult reply = worked([] {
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

TEST(Child, KeepsWhatWasSentBeforeAHang) {
    const ChildResult reply = worked(
        [] {
            write_all(channel_fd, "so far");
            pause();
        },
        1500);
    EXPECT_TRUE(reply.timed_out);
    EXPECT_EQ(reply.output, "so far");
}

TEST(Child, TellsHowTheWorkerDied) {
    EXPECT_THAT(worked([] { (void)std::raise(SIGKILL); }).failure,
                StartsWith("killed by signal 9"));
    EXPECT_EQ(worked([] { throw std::exception(); }).failure, "exited with status 1");
}

TEST(Child, BoundsAnEndlessReply) {
    const ChildResult reply = worked([] {
        while (write_all(channel_fd, std::string(4096, 'x'))) {
        }
    });
    EXPECT_FALSE(reply.timed_out);
    EXPECT_LE(reply.output.size(), max_reply_bytes + 4096);
}

TEST(Child, AWorkerThatDiesIsNotWaitedForThroughItsChildren) {
    const auto leave_a_child = [] {
        if (fork() == 0) pause();
        _exit(7);
    };
    const ChildResult reply = run_worker(leave_a_child, Deadline(Milliseconds(60'000)));
    EXPECT_FALSE(reply.timed_out);
    EXPECT_EQ(reply.status, 7);
}

TEST(Child, AProgramsStatusIsNeverTakenForASignal) {
    const Deadline deadline(Milliseconds(60'000));
    const ChildResult result =
        run_program({"sh", "-c", "echo out; echo err >&2; exit 255"}, deadline);
    EXPECT_EQ(result.output + result.errors + result.failure, "out\nerr\nexited with status 255");
    EXPECT_EQ(run_program({"sh", "-c", "exit 137"}, deadline).status, 137);
}

TEST(Child, AProgramIsAskedToEndBeforeItIsKilled) {
    const char* script = "trap 'echo asked' TERM; while :; do sleep 0.1; done";
    const ChildResult result = run_program({"sh", "-c", script}, Deadline(Milliseconds(1500)));
    EXPECT_TRUE(result.timed_out);
    EXPECT_EQ(result.output, "asked\n");
}

TEST(Child, OneThatIsStoppedHoldsUpNoCallerAndIsReaped) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    Child stopped([] { (void)std::raise(SIGSTOP); });
    EXPECT_FALSE(stopped.channel.send_line(std::string(8 << 20, 'x'), Deadline(Milliseconds(200))));
    EXPECT_TRUE(stopped.finish(Deadline(Milliseconds(200))).timed_out);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(Child, AProgramThatCannotStartIsAFailure) {
    EXPECT_THAT(Child({"/nowhere"}, {}).finish(Deadline(Milliseconds(60'000))).failure,
                HasSubstr("cannot start /nowhere"));
}

}  // namespace ibp::child_test
