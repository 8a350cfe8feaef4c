#include "os/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "os/fd.h"
#include "os/files.h"

namespace ibp {
namespace {

// A supervisor's exit status is its worker's, as a shell would give it, or this.
constexpr int exit_cannot_fork = 125;
constexpr int exit_signal_base = 128;

// A forked worker's last byte, if all went well. Nothing is then learnt by waiting for its exit.
constexpr char all_done = '\0';

void close_inherited_descriptors() {
#ifdef SYS_close_range  // from Linux 5.9 on
    if (syscall(SYS_close_range, reply_fd + 1, ~0U, 0) == 0) return;
#endif
    for (const std::string& name : list_folder("/proc/self/fd", SIZE_MAX)) {
        const int fd = to_number<int>(name).value_or(0);
        if (fd > reply_fd) close(fd);
    }
}

[[noreturn]] void do_and_exit(const Work& work) {
    try {
        work();
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

int shell_status(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : exit_signal_base + WTERMSIG(wait_status);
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

// Leaves it unreaped, so that its id, which is also its group's, is not reused. Where the caller
// ignores SIGCHLD there is nothing to wait for, which also means that it has ended.
bool has_ended(pid_t worker) {
    siginfo_t ending{};
    return waitid(P_PID, static_cast<id_t>(worker), &ending, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ending.si_pid != 0;
}

bool ends_by(pid_t worker, Deadline deadline) {
    for (useconds_t pause = 50; !has_ended(worker); pause = std::min(2 * pause, 10'000U)) {
        if (deadline.passed()) return false;
        usleep(pause);
    }
    return true;
}

Reply collect(pid_t worker, Pipe pipe, Deadline deadline) {
    pipe.to = Fd();
    fcntl(pipe.from.get(), F_SETFL, O_NONBLOCK);
    Reply reply;
    // The pipe can outlast the worker, in the hands of a child that cannot be killed.
    for (bool more = true; more && reply.text.size() <= most_reply_bytes;) {
        // Woken by the end of the reply rather than by each line, but often enough for a long one.
        pollfd closed{pipe.from.get(), 0, 0};
        poll(&closed, 1, static_cast<int>(std::min(deadline.left(), Milliseconds(50)).count()));
        const bool last_look = deadline.passed() || has_ended(worker);
        more = drain(pipe.from, reply.text) && !last_look;
    }
    if (!reply.text.empty() && reply.text.back() == all_done) {
        reply.text.pop_back();
        return reply;
    }
    const bool too_long = reply.text.size() > most_reply_bytes;
    const bool ended = !too_long && ends_by(worker, deadline);

    // By its own id too, since it may not have made its session yet.
    if (!ended) kill(worker, SIGKILL);
    kill(-worker, SIGKILL);
    int status = 0;
    if (ends_by(worker, Deadline(Milliseconds(250)))) waitpid(worker, &status, WNOHANG);
    reply.timed_out = !ended && !too_long;
    reply.failure = ended      ? describe_ending(status)
                    : too_long ? "sent too long an answer"
                               : "timed out";
    if (ended && WIFEXITED(status)) reply.exit_status = WEXITSTATUS(status);
    return reply;
}

}  // namespace

void die_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

void leave_the_caller_behind() {
    die_with_parent();
    setsid();
    for (int number = 1; number < NSIG; ++number) (void)std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    const int null = open("/dev/null", O_RDWR);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
    close_inherited_descriptors();
    // A limit of 1, unlike 0, also stops a dump into a core_pattern pipe.
    for (const rlim_t size : {1U, 0U}) {
        const rlimit no_core{size, size};
        if (setrlimit(RLIMIT_CORE, &no_core) == 0) break;
    }
}

Reply run_worker(const Work& work, Deadline deadline) {
    Pipe pipe;
    const pid_t worker = pipe.from && pipe.to ? fork() : -1;
    if (worker < 0) return not_started("a process", errno);
    if (worker > 0) return collect(worker, std::move(pipe), deadline);
    do_and_exit([&] {
        dup2(pipe.to.get(), reply_fd);
        leave_the_caller_behind();
        clearenv();
        work();
        write_all(reply_fd, {&all_done, 1});
        close(reply_fd);
    });
}

Reply run_supervised(const Work& work, Deadline deadline) {
    const auto supervise = [&] {
        const pid_t worker = fork();
        if (worker < 0) _exit(exit_cannot_fork);
        if (worker == 0) {
            die_with_parent();
            do_and_exit(work);
        }
        int status = 0;
        waitpid(worker, &status, 0);
        _exit(shell_status(status));
    };
    return run_worker(supervise, deadline);
}

Reply spawn_worker(const Strings& command, const Strings& environment, Deadline deadline) {
    const std::vector<char*> argv = c_strings(command);
    const std::vector<char*> envp = c_strings(environment);
    Pipe pipe;
    if (!pipe.from || !pipe.to) return not_started(command[0], errno);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe.to.get(), reply_fd);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    }
    pid_t worker = 0;
    const int error = posix_spawn(&worker, argv[0], &actions, nullptr, argv.data(), envp.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return not_started(command[0], error);
    return collect(worker, std::move(pipe), deadline);
}

std::string describe_ending(int wait_status) {
    const int code = shell_status(wait_status);
    if (code == 0) return "";
    if (code == exit_cannot_fork) return "could not fork";
    if (code <= exit_signal_base) return "exited with status " + std::to_string(code);
    const int number = code - exit_signal_base;
    return "killed by signal " + std::to_string(number) + " (" + printable(strsignal(number)) + ")";
}

}  // namespace ibp
