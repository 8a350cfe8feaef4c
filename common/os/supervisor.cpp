#include "os/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "os/fd.h"
#include "os/files.h"

namespace ibp {
namespace {

// The supervisor's exit status is the worker's, as a shell would give it, or one of these.
constexpr int exit_timed_out = 124;
constexpr int exit_cannot_fork = 125;
constexpr int exit_signal_base = 128;

// How long a process that was told to end gets to do so.
constexpr Milliseconds grace(100);

int poll_until(pollfd* fds, nfds_t count, Deadline deadline) {
    for (;;) {
        const int ready = poll(fds, count, static_cast<int>(deadline.left().count()));
        if (ready >= 0 || errno != EINTR) return ready;
    }
}

// Whether `pid` (or with -1, every child) ended in time.
bool reap(pid_t pid, Deadline deadline) {
    for (;;) {
        const pid_t reaped = waitpid(pid, nullptr, WNOHANG);
        if (reaped < 0 || reaped == pid) return true;
        if (reaped == 0 && deadline.passed()) return false;
        if (reaped == 0) std::this_thread::sleep_for(Milliseconds(2));
    }
}

void close_inherited_descriptors() {
#ifdef SYS_close_range  // from Linux 5.9 on
    if (syscall(SYS_close_range, reply_fd + 1, ~0U, 0) == 0) return;
#endif
    for (const std::string& name : list_folder("/proc/self/fd", SIZE_MAX)) {
        const int fd = to_number<int>(name).value_or(0);
        if (fd > reply_fd) close(fd);
    }
}

void leave_the_caller_behind() {
    setsid();
    for (int number = 1; number < NSIG; ++number) (void)std::signal(number, SIG_DFL);
    const int null = open("/dev/null", O_RDWR);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
    close_inherited_descriptors();
    clearenv();
    // A limit of 1, unlike 0, also stops a dump into a core_pattern pipe.
    for (const rlim_t size : {1U, 0U}) {
        const rlimit no_core{size, size};
        if (setrlimit(RLIMIT_CORE, &no_core) == 0) break;
    }
}

[[noreturn]] void be_the_worker(const Work& work) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setpgid(0, 0);
    try {
        work();
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

Reply not_started(const std::string& what, int error) {
    return {"", false, "cannot start " + what + ": " + error_text(error)};
}

// Both ends lie above reply_fd, whichever of the low descriptors the caller has closed.
struct Pipe {
    Fd from;
    Fd to;

    Pipe() {
        std::array<int, 2> ends{-1, -1};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
        from = Fd(fcntl(Fd(ends[0]).get(), F_DUPFD_CLOEXEC, reply_fd + 1));
        to = Fd(fcntl(Fd(ends[1]).get(), F_DUPFD_CLOEXEC, reply_fd + 1));
    }
};

// Takes what the pipe holds now, and tells whether more can come.
bool drain(const Fd& pipe, std::string& text) {
    std::array<char, 4096> buffer{};
    while (text.size() <= most_reply_bytes) {
        const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
        if (size <= 0) return size < 0;
        text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return true;
}

Reply collect(pid_t supervisor, Pipe pipe, Deadline deadline) {
    pipe.to = Fd();
    fcntl(pipe.from.get(), F_SETFL, O_NONBLOCK);
    Reply reply;
    while (reply.text.size() <= most_reply_bytes && !deadline.passed()) {
        // Woken by the end of the reply rather than by each line, but often enough for a long one.
        pollfd closed{pipe.from.get(), 0, 0};
        poll_until(&closed, 1, Deadline(std::min(deadline.left(), Milliseconds(50))));
        if (drain(pipe.from, reply.text)) continue;

        // The supervisor holds the pipe to its last moment, so this does not wait.
        int status = 0;
        TEMP_FAILURE_RETRY(waitpid(supervisor, &status, 0));
        reply.timed_out = WIFEXITED(status) && WEXITSTATUS(status) == exit_timed_out;
        reply.failure = describe_ending(status);
        return reply;
    }

    reply.timed_out = reply.text.size() <= most_reply_bytes;
    reply.failure = reply.timed_out ? "timed out" : "sent too long an answer";
    pipe.from = Fd();  // tells the supervisor to end the worker
    if (!reap(supervisor, Deadline(2 * grace))) {
        kill(supervisor, SIGKILL);
        reap(supervisor, Deadline(5 * grace));
    }
    return reply;
}

}  // namespace

void supervise(const Work& work, Deadline deadline) {
    leave_the_caller_behind();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_SETMASK, &child_ended, nullptr);

    const pid_t worker = fork();
    if (worker < 0) _exit(exit_cannot_fork);
    if (worker == 0) be_the_worker(work);
    setpgid(worker, worker);

    // The second is ready, with an error, once the caller has gone or has stopped listening.
    std::array<pollfd, 2> events{{{signalfd(-1, &child_ended, 0), POLLIN, 0}, {reply_fd, 0, 0}}};
    siginfo_t ending{};
    while (ending.si_pid == 0 && poll_until(events.data(), events.size(), deadline) > 0 &&
           events[1].revents == 0) {
        signalfd_siginfo ignored{};
        if (read(events[0].fd, &ignored, sizeof ignored) < 0) break;
        // WNOWAIT keeps the worker's id, which is also its group's, from being reused.
        waitid(P_PID, static_cast<id_t>(worker), &ending, WEXITED | WNOHANG | WNOWAIT);
    }
    kill(-worker, SIGKILL);
    reap(-1, Deadline(grace));
    if (ending.si_pid == 0) _exit(exit_timed_out);
    _exit(ending.si_status + (ending.si_code == CLD_EXITED ? 0 : exit_signal_base));
}

Reply run_supervised(const Work& work, Deadline deadline) {
    Pipe pipe;
    const pid_t supervisor = pipe.from && pipe.to ? fork() : -1;
    if (supervisor < 0) return not_started("a process", errno);
    if (supervisor == 0) {
        dup2(pipe.to.get(), reply_fd);
        try {
            supervise(work, deadline);
        } catch (...) {
            _exit(1);
        }
    }
    return collect(supervisor, std::move(pipe), deadline);
}

Reply spawn_supervised(const Strings& command, Deadline deadline) {
    const std::vector<char*> argv = c_strings(command);
    const std::vector<char*> envp = c_strings({});
    Pipe pipe;
    if (!pipe.from || !pipe.to) return not_started(command[0], errno);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe.to.get(), reply_fd);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    }
    pid_t supervisor = 0;
    const int error =
        posix_spawn(&supervisor, argv[0], &actions, nullptr, argv.data(), envp.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return not_started(command[0], error);
    return collect(supervisor, std::move(pipe), deadline);
}

std::string describe_ending(int wait_status) {
    const int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                            : exit_signal_base + WTERMSIG(wait_status);
    if (code == 0) return "";
    if (code == exit_timed_out) return "timed out";
    if (code == exit_cannot_fork) return "could not fork";
    if (code <= exit_signal_base) return "exited with status " + std::to_string(code);
    const int number = code - exit_signal_base;
    return "killed by signal " + std::to_string(number) + " (" + printable(strsignal(number)) + ")";
}

}  // namespace ibp
