#include "fabric/step.h"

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

std::int64_t number_in(const char* name) { return to_number(environment_value(name)).value_or(-1); }

// The batch script and salloc's shell are steps too, with ids from here up.
constexpr std::int64_t first_special_step = 0xfffffff0;

bool in_ordinary_step() {
    const std::int64_t step = number_in("SLURM_STEP_ID");
    return step >= 0 && step < first_special_step;
}

bool is_task() { return number_in("SLURM_TASK_PID") == getpid(); }

Strings srun_command(const Options& options) {
    // A rank that fails must not take rank 0 with it before that has reported.
    Strings command{"srun",         "--mpi=pmi2",
                    "--overlap",    "--ntasks-per-node=1",
                    "--input=none", "--kill-on-bad-exit=0",
                    "--wait=0",     "--cpu-bind=none",
                    "--export=ALL", "--job-name=ib-preflight"};
    const std::string nodes = environment_value("SLURM_JOB_NUM_NODES");
    if (!nodes.empty()) command.insert(command.end(), {"--nodes=" + nodes, "--ntasks=" + nodes});
    command.insert(command.end(),
                   {real_path("/proc/self/exe"), "fabric", "--format=" + options.format});
    if (options.bandwidth) command.emplace_back("--bandwidth");
    for (const Word& word : options.settings) {
        command.insert(command.end(),
                       {"--" + join(split(word.key, '_'), "-"), word.value.value_or("")});
    }
    return command;
}

[[noreturn]] void become_srun(const Strings& command, const Fd& output) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output.get(), STDOUT_FILENO);
    // They are meant for the job's own steps, and would label or divert the report.
    for (const char* name : {"SLURM_LABELIO", "SLURM_STDOUTMODE"}) unsetenv(name);
    execvp("srun", c_strings(command).data());
    complain("cannot run srun: " + error_text(errno));
    _exit(127);
}

void read_to_end(const Fd& pipe, Deadline deadline, std::string& text) {
    std::array<char, 65536> buffer{};
    for (pollfd readable{pipe.get(), POLLIN, 0}; !deadline.passed();) {
        if (poll(&readable, 1, static_cast<int>(deadline.left().count())) <= 0) continue;
        const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
        if (size <= 0) return;
        text.append(buffer.data(), static_cast<std::size_t>(size));
    }
}

}  // namespace

bool in_interactive_shell() {
    return !environment_value("SLURM_PTY_PORT").empty() && isatty(STDIN_FILENO) == 1 && !is_task();
}

bool may_start_step() {
    if (environment_value("SLURM_JOB_ID").empty()) return false;
    return !in_ordinary_step() || in_interactive_shell() ||
           (!is_task() && number_in("SLURM_STEP_NUM_TASKS") == 1);
}

StepResult run_step(const Options& options, Deadline deadline) {
    StepResult result;
    std::array<int, 2> ends{-1, -1};
    const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
    const Fd from(ends[0]);
    Fd to(ends[1]);
    const pid_t srun = piped ? fork() : -1;
    if (srun < 0) return {"", -1, "could not be started: " + error_text(errno)};
    if (srun == 0) become_srun(srun_command(options), to);
    to = Fd();

    int status = 0;
    const auto ends_by = [&](Deadline limit) {
        read_to_end(from, limit, result.output);
        while (waitpid(srun, &status, WNOHANG) == 0) {
            if (limit.passed()) return false;
            usleep(1000);
        }
        return true;
    };
    const bool in_time = ends_by(deadline);
    if (!in_time) {
        // On SIGTERM srun kills its tasks.
        kill(srun, SIGTERM);
        if (!ends_by(Deadline(Milliseconds(5000)))) kill(srun, SIGKILL);
    }
    if (in_time && WIFEXITED(status)) result.status = WEXITSTATUS(status);
    result.failure = in_time ? describe_ending(status) : "did not end in time";
    return result;
}

}  // namespace ibp
