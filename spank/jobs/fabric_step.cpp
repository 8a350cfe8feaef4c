#include "jobs/fabric_step.h"

#include "os/child.h"
#include "os/files.h"
#include "os/identity.h"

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

// A step inherits its allocation's container, whose image would lack this command.
void leave_out_containers() {
    Strings names{"SLURM_CONTAINER", "SLURM_CONTAINER_ID", "SRUN_CONTAINER", "SRUN_CONTAINER_ID"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string name = split(*entry, '=')[0];
        if (starts_with(name, "PYXIS_CONTAINER_") ||
            name.find("_SPANK_OPTION_pyxis_") != std::string::npos) {
            names.push_back(name);
        }
    }
    for (const std::string& name : names) unsetenv(name.c_str());
}

Strings srun_command(const std::string& format, bool bandwidth, const std::vector<Word>& settings) {
    Strings command = srun_for_ranks();
    command.emplace_back("--ntasks-per-node=1");
    const std::string nodes = environment_value("SLURM_JOB_NUM_NODES");
    if (!nodes.empty()) command.insert(command.end(), {"--nodes=" + nodes, "--ntasks=" + nodes});
    command.insert(command.end(), {real_path("/proc/self/exe"), "fabric", "--format=" + format});
    if (bandwidth) command.emplace_back("--bandwidth");
    for (const Word& word : settings) {
        command.insert(command.end(),
                       {"--" + join(split(word.key, '_'), "-"), word.value.value_or("")});
    }
    return command;
}

}  // namespace

Strings srun_for_ranks() {
    // A rank that fails must not take rank 0 with it before that has reported.
    return {"srun",
            "--mpi=pmi2",
            "--overlap",
            "--input=none",
            "--kill-on-bad-exit=0",
            "--wait=0",
            "--cpu-bind=none",
            "--export=ALL",
            "--job-name=ib-preflight"};
}

bool in_interactive_shell() {
    return !environment_value("SLURM_PTY_PORT").empty() && isatty(STDIN_FILENO) == 1 && !is_task();
}

bool may_start_step() {
    if (environment_value("SLURM_JOB_ID").empty()) return false;
    return !in_ordinary_step() || in_interactive_shell() ||
           (!is_task() && number_in("SLURM_STEP_NUM_TASKS") == 1);
}

FabricStepResult run_fabric_step(const std::string& format, bool bandwidth,
                                 const std::vector<Word>& settings, Milliseconds fabric_timeout) {
    // They are meant for the job's own steps. They would label or divert the report, or conflict
    // with one task on each node.
    for (const char* name :
         {"SLURM_LABELIO", "SLURM_STDOUTMODE", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"}) {
        unsetenv(name);
    }
    leave_out_containers();
    // The ranks keep the real deadline. This one is for a step that never starts.
    const Milliseconds slack = bandwidth ? std::chrono::minutes(10) : Milliseconds(5000);
    const ChildResult srun = run_program(srun_command(format, bandwidth, settings),
                                         Deadline(fabric_timeout + slack), false);
    // srun passes on the status of the rank that reports: 0 or 1 for a verdict, 2 for a bad flag.
    if (srun.output.empty()) {
        return {"", Verdict::unknown, srun.status == 2,
                "rank 0 gave no report, and srun " + (srun.ok() ? "ended" : srun.failure)};
    }
    if (srun.status == 0) return {srun.output, Verdict::pass};
    return {srun.output, srun.status == 1 ? Verdict::fail : Verdict::unknown};
}

}  // namespace ibp
