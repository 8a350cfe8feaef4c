#include "os/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace ibp {
namespace {

// A worker's last byte, if all went well. Nothing is then learnt by waiting for its exit.
constexpr char all_done = '\0';

// Both ends lie above channel_fd, whichever of the low descriptors the caller has closed.
std::array<Fd, 2> socket_pair() {
    std::array<int, 2> ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {Fd(), Fd()};
    const auto lift = [](int end) {
        return Fd(end > channel_fd ? end : fcntl(Fd(end).get(), F_DUPFD_CLOEXEC, channel_fd + 1));
    };
    return {lift(ends[0]), lift(ends[1])};
}

}  // namespace

Fd Child::open_channel() {
    auto [own, childs] = socket_pair();
    if (!own) return Fd();
    channel = Channel{std::move(own)};
    return std::move(childs);
}

Child::Child(const Work& work) {
    const Fd end = open_channel();
    if (end) pid_ = fork();
    if (pid_ < 0) failure_ = "cannot start a process: " + error_text(errno);
    if (pid_ != 0) return;
    die_with_parent();
    close(channel.socket.get());
    dup2(end.get(), channel_fd);
    close(end.get());
    try {
        work();
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

Child::Child(const Strings& command, const Strings& environment, bool shares_stderr) {
    const Fd end = open_channel();
    int error = end ? 0 : errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, end.get(), channel_fd);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fd == STDERR_FILENO && shares_stderr) continue;
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    }
    if (end) {
        error = posix_spawn(&pid_, command[0].c_str(), &actions, nullptr, c_strings(command).data(),
                            c_strings(environment).data());
    }
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return;
    pid_ = -1;
    failure_ = "cannot start " + printable(command[0]) + ": " + error_text(error);
}

// Leaves it unreaped, so that its id, which is also its group's, is not reused. Where the caller
// ignores SIGCHLD there is nothing to wait for, which also means that it has ended.
bool Child::ends_by(Deadline deadline) const {
    for (useconds_t pause = 50;; pause = std::min(2 * pause, 10'000U)) {
        siginfo_t ending{};
        if (waitid(P_PID, static_cast<id_t>(pid_), &ending, WEXITED | WNOHANG | WNOWAIT) != 0 ||
            ending.si_pid != 0) {
            return true;
        }
        if (deadline.passed()) return false;
        usleep(pause);
    }
}

// The channel can outlast the child, in the hands of a grandchild that cannot be killed.
void Child::read_to_end(Deadline deadline) {
    while (pid_ > 0 && !channel.closed && !channel.overflowed()) {
        // Waking up for each line would slow the child, so a short reply is only fetched before it
        // can fill the socket.
        const short events = channel.unread.size() > 65536 ? POLLIN : 0;
        const int pause = channel.unread.size() > 4096 ? 15 : 50;
        std::array<pollfd, 2> ends{{{channel.socket.get(), events, 0},
                                    {errors_.closed ? -1 : errors_.socket.get(), POLLIN, 0}}};
        poll(ends.data(), ends.size(), std::min(deadline.poll_timeout(), pause));
        const bool last_look = deadline.passed() || ends_by(Deadline(Milliseconds(0)));
        channel.receive();
        errors_.receive();
        if (errors_.overflowed()) errors_.unread.erase(0, errors_.max_bytes / 2);
        if (last_look) return;
    }
}

ChildResult Child::finish(Deadline deadline) {
    if (pid_ < 0) return {"", -1, failure_};
    read_to_end(deadline);
    const bool too_long = channel.overflowed();
    const bool ended = !too_long && ends_by(deadline);
    // By its own id too, since it may have no group of its own.
    if (!ended) kill(pid_, SIGKILL);
    kill(-pid_, SIGKILL);
    int status = 0;
    if (ends_by(Deadline(Milliseconds(250)))) waitpid(pid_, &status, WNOHANG);
    pid_ = -1;
    errors_.receive();
    const char* cut_short = too_long ? "sent too long an answer" : "did not end in time";
    return {std::move(channel.unread), ended && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
            ended ? describe_ending(status) : cut_short, std::move(errors_.unread),
            !ended && !too_long};
}

ChildResult run_worker(const Work& work, Deadline deadline) {
    Child worker([&] {
        isolate();
        clearenv();
        work();
        write_all(channel_fd, {&all_done, 1});
        close(channel_fd);
    });
    worker.read_to_end(deadline);
    const std::string& reply = worker.channel.unread;
    if (reply.empty() || reply.back() != all_done) return worker.finish(deadline);
    worker.pid_ = -1;
    return {reply.substr(0, reply.size() - 1), 0, ""};
}

ChildResult run_program(const Strings& command, Deadline deadline, bool keep_errors) {
    if (deadline.passed()) return {"", -1, "did not end in time", "", true};
    std::array<Fd, 2> errors = socket_pair();
    Child program([&] {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(channel_fd, STDOUT_FILENO);
        close(channel_fd);
        if (keep_errors) dup2(errors[1].get(), STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        execute(command);
    });
    errors[1] = Fd();
    program.errors_ = Channel{std::move(errors[0])};
    program.channel.max_bytes = 64 << 20;
    program.read_to_end(deadline);
    if (program.pid_ < 0 || program.ends_by(deadline)) return program.finish(deadline);
    kill(program.pid_, SIGTERM);
    const ChildResult late = program.finish(Deadline(Milliseconds(2000)));
    return {late.output, -1, "did not end in time", late.errors, true};
}

void execute(const Strings& command, const std::string& speaker) {
    execvp(command[0].c_str(), c_strings(command).data());
    const int error = errno;
    write_all(STDERR_FILENO,
              speaker + "cannot run " + excerpt(command[0]) + ": " + error_text(error) + "\n");
    _exit(error == ENOENT ? 127 : 126);
}

void die_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

void isolate(bool keeps_stderr) {
    die_with_parent();
    setsid();
    for (int number = 1; number < SIGRTMIN; ++number) (void)std::signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    // A limit of 1, unlike 0, also stops a dump into a core_pattern pipe.
    for (const rlim_t size : {1U, 0U}) {
        const rlimit no_core{size, size};
        if (setrlimit(RLIMIT_CORE, &no_core) == 0) break;
    }
    const int null = open("/dev/null", O_RDWR);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) dup2(null, fd);
    if (!keeps_stderr) dup2(null, STDERR_FILENO);
#ifdef SYS_close_range  // from Linux 5.9 on
    if (syscall(SYS_close_range, channel_fd + 1, ~0U, 0) == 0) return;
#endif
    for (const std::string& name : list_folder("/proc/self/fd", SIZE_MAX)) {
        const int fd = to_number<int>(name).value_or(0);
        if (fd > channel_fd) close(fd);
    }
}

std::string describe_ending(int wait_status) {
    if (WIFEXITED(wait_status)) {
        const int code = WEXITSTATUS(wait_status);
        return code == 0 ? "" : "exited with status " + std::to_string(code);
    }
    const int number = WTERMSIG(wait_status);
    return "killed by signal " + std::to_string(number) + " (" + printable(strsignal(number)) + ")";
}

}  // namespace ibp
