#include "jobs/fabric_step.h"

#include "jobs/checking_step.h"
#include "jobs/retest.h"
#include "jobs/whole_job.h"
#include "model/variables.h"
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

// The ranks keep the real deadline. The caller's is for a step that never starts.
Milliseconds slack_for(bool bandwidth) { return Milliseconds(bandwidth ? 600'000 : 5000); }

Strings srun_command(const std::string& format, bool bandwidth, const std::vector<Word>& settings) {
    Strings command = srun_for_ranks();
    command.emplace_back("--ntasks-per-node=1");
    const std::string nodes = environment_value("SLURM_JOB_NUM_NODES");
    if (!nodes.empty()) command.insert(command.end(), {"--nodes=" + nodes, "--ntasks=" + nodes});
    command.insert(command.end(), {real_path("/proc/self/exe"), "fabric", "--format=" + format});
    if (bandwidth) command.emplace_back("--bandwidth");
    for (const std::string& flag : as_flags(settings)) command.push_back(flag);
    return command;
}

// The caller may be in another job, or be root, whose environment is not the owner's to see.
void keep_only_what_the_step_needs() {
    Variables kept;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string name = split(*entry, '=')[0];
        if (contains(job_variables, name) ||
            one_of(name,
                   {"PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET", "SLURM_JWT"})) {
            kept[name] = environment_value(name.c_str());
        }
    }
    clearenv();
    for (const auto& [name, value] : kept) setenv(name.c_str(), value.c_str(), 1);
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
    const ChildResult srun = run_program(srun_command(format, bandwidth, settings),
                                         Deadline(fabric_timeout + slack_for(bandwidth)), false);
    // srun passes on the status of the rank that reports: 0 or 1 for a verdict, 2 for a bad flag.
    if (srun.output.empty()) {
        return {"", Verdict::unknown, srun.status == 2,
                "rank 0 gave no report, and srun " + (srun.ok() ? "ended" : srun.failure)};
    }
    if (srun.status == 0) return {srun.output, Verdict::pass};
    return {srun.output, srun.status == 1 ? Verdict::fail : Verdict::unknown};
}

FabricStepResult test_running_job(const Request& request, const Strings& flags) {
    keep_only_what_the_step_needs();
    Strings command = srun_for_ranks();
    command.insert(command.end(), {"--jobid=" + request.job.job, "--chdir=/",
                                   real_path("/proc/self/exe"), "fabric", "--json-first"});
    command.insert(command.end(), flags.begin(), flags.end());
    const Milliseconds slack = slack_for(contains(flags, "--bandwidth"));
    const ChildResult step =
        ask_slurm(command, Deadline(request.plan.settings().fabric_timeout + slack));
    // A site's TaskProlog may write there first.
    const std::size_t json = std::min(step.output.find("{\""), step.output.size());
    const std::size_t end = step.output.find('\n', json);
    const StepReports reports = reports_in(step.output.substr(json, end - json) + "\n", {});
    if (end == std::string::npos) {
        return {"", Verdict::unknown, false,
                "its step gave no report (" + complaint_of(step) + ")"};
    }
    for (const LogEntry& entry : whole_job_log(reports.findings, request, "tested")) {
        send_to_syslog(entry);
    }
    if (reports.findings.empty()) {
        send_to_syslog({syslog_line(request.job, request.plan.mode, "tested", {}, {})});
    }
    ask_for_retests({request}, reports.findings, Deadline(Milliseconds(10'000)));
    const Verdict verdict = verdict_of(reports.findings);
    return {printable_lines(step.output.substr(end + 1)),
            verdict == Verdict::pass && !step.ok() ? Verdict::unknown : verdict};
}

}  // namespace ibp
