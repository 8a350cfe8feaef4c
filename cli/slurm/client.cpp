#include "slurm/client.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "console.h"
#include "os/fd.h"
#include "os/supervisor.h"

namespace ibp {
namespace {

constexpr std::size_t most_output_bytes = 64 << 20;

struct Pipe {
    Fd from;
    Fd to;

    bool open() {
        std::array<int, 2> ends{-1, -1};
        const bool made = pipe2(ends.data(), O_CLOEXEC) == 0;
        from = Fd(ends[0]);
        to = Fd(ends[1]);
        return made;
    }

    // Closes it at its end.
    void read_into(std::string& text) {
        std::array<char, 65536> buffer{};
        const ssize_t size = TEMP_FAILURE_RETRY(read(from.get(), buffer.data(), buffer.size()));
        if (size <= 0) {
            from = Fd();
        } else if (text.size() < most_output_bytes) {
            text.append(buffer.data(), static_cast<std::size_t>(size));
        }
    }
};

[[noreturn]] void become_program(const Strings& command, const Pipe& output, const Pipe& errors) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output.to.get(), STDOUT_FILENO);
    if (errors.to) dup2(errors.to.get(), STDERR_FILENO);
    execvp(command[0].c_str(), c_strings(command).data());
    complain("cannot run " + command[0] + ": " + error_text(errno));
    _exit(127);
}

void read_to_end(Pipe& output, Pipe& errors, Deadline deadline, ProgramResult& result) {
    while ((output.from || errors.from) && !deadline.passed()) {
        std::array<pollfd, 2> pipes{
            {{output.from.get(), POLLIN, 0}, {errors.from.get(), POLLIN, 0}}};
        if (poll(pipes.data(), 2, static_cast<int>(deadline.left().count())) <= 0) continue;
        if (pipes[0].revents != 0) output.read_into(result.output);
        if (pipes[1].revents != 0) errors.read_into(result.errors);
    }
}

}  // namespace

std::string ProgramResult::complaint() const {
    const Strings lines = nonempty_pieces(output + "\n" + errors, '\n');
    return lines.empty() || status < 0 ? failure : printable(lines.back().substr(0, 200));
}

ProgramResult run_program(const Strings& command, Deadline deadline, Errors errors) {
    if (deadline.passed()) return {"", -1, "did not end in time"};
    ProgramResult result;
    Pipe output;
    Pipe error_pipe;
    const bool piped = output.open() && (errors == Errors::shown || error_pipe.open());
    const pid_t child = piped ? fork() : -1;
    if (child < 0) return {"", -1, "could not be started: " + error_text(errno)};
    if (child == 0) become_program(command, output, error_pipe);
    output.to = Fd();
    error_pipe.to = Fd();

    int status = 0;
    const auto ends_by = [&](Deadline limit) {
        read_to_end(output, error_pipe, limit, result);
        while (waitpid(child, &status, WNOHANG) == 0) {
            if (limit.passed()) return false;
            usleep(1000);
        }
        return true;
    };
    const bool in_time = ends_by(deadline);
    if (!in_time) {
        // On SIGTERM srun kills its tasks.
        kill(child, SIGTERM);
        if (!ends_by(Deadline(Milliseconds(2000)))) kill(child, SIGKILL);
    }
    if (in_time && WIFEXITED(status)) result.status = WEXITSTATUS(status);
    result.failure = in_time ? describe_ending(status) : "did not end in time";
    return result;
}

ProgramResult ask_slurm(Strings command, Deadline deadline) {
    const std::string installed = IBP_SLURM_PROGRAMS "/" + command[0];
    if (exists(installed)) command[0] = installed;
    return run_program(command, deadline, Errors::kept);
}

}  // namespace ibp
