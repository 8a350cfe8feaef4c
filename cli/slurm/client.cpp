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

[[noreturn]] void become_program(const Strings& command, const Fd& output, Errors errors) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    if (errors == Errors::in_output) dup2(output.get(), STDERR_FILENO);
    execvp(command[0].c_str(), c_strings(command).data());
    complain("cannot run " + command[0] + ": " + error_text(errno));
    _exit(127);
}

void read_to_end(const Fd& pipe, Deadline deadline, std::string& text) {
    std::array<char, 65536> buffer{};
    for (pollfd readable{pipe.get(), POLLIN, 0}; !deadline.passed();) {
        if (poll(&readable, 1, static_cast<int>(deadline.left().count())) <= 0) continue;
        const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
        if (size <= 0) return;
        if (text.size() < most_output_bytes) {
            text.append(buffer.data(), static_cast<std::size_t>(size));
        }
    }
}

}  // namespace

std::string ProgramResult::complaint() const {
    const Strings lines = nonempty_pieces(output, '\n');
    return lines.empty() || status < 0 ? failure : printable(lines.back().substr(0, 200));
}

ProgramResult run_program(const Strings& command, Deadline deadline, Errors errors) {
    if (deadline.passed()) return {"", -1, "did not end in time"};
    ProgramResult result;
    std::array<int, 2> ends{-1, -1};
    const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
    const Fd from(ends[0]);
    Fd to(ends[1]);
    const pid_t child = piped ? fork() : -1;
    if (child < 0) return {"", -1, "could not be started: " + error_text(errno)};
    if (child == 0) become_program(command, to, errors);
    to = Fd();

    int status = 0;
    const auto ends_by = [&](Deadline limit) {
        read_to_end(from, limit, result.output);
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
    return run_program(command, deadline, Errors::in_output);
}

}  // namespace ibp
