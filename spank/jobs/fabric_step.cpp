#include "jobs/fabric_step.h"

#include "jobs/checking_step.h"
#include "jobs/slurm.h"
#include "jobs/whole_job.h"
#include "model/variables.h"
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

// A step inherits its allocation's container, whose image would lack this command. The other
// variables would label or divert the report, or conflict with one task on each node.
bool is_for_the_jobs_own_steps(std::string_view name) {
    return starts_with(name, "PYXIS_CONTAINER_") || holds(name, "_SPANK_OPTION_pyxis_") ||
           one_of(name, {"SLURM_CONTAINER", "SLURM_CONTAINER_ID", "SRUN_CONTAINER",
                         "SRUN_CONTAINER_ID", "SLURM_LABELIO", "SLURM_STDOUTMODE",
                         "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"});
}

// The ranks keep the real deadline. The caller's is for a step that never starts.
Deadline deadline_of_step(const Strings& flags, Milliseconds fabric_timeout) {
    return Deadline(fabric_timeout + Milliseconds(contains(flags, "--bandwidth") ? 600'000 : 5000));
}

}  // namespace

bool in_interactive_shell() {
    return has_variable("SLURM_PTY_PORT") && isatty(STDIN_FILENO) == 1 && !is_task();
}

bool may_start_step() {
    if (!has_variable("SLURM_JOB_ID")) return false;
    return !in_ordinary_step() || in_interactive_shell() ||
           (!is_task() && number_in("SLURM_STEP_NUM_TASKS") == 1);
}

FabricStepResult run_fabric_step(const Strings& flags, Milliseconds fabric_timeout) {
    keep_only_variables(std::not_fn(is_for_the_jobs_own_steps));
    Strings options{"--ntasks-per-node=1"};
    const std::string nodes = environment_value("SLURM_JOB_NUM_NODES");
    if (!nodes.empty()) extend(options, {"--nodes=" + nodes, "--ntasks=" + nodes});
    const ChildResult srun = run_program(command_for_ranks(options, flags),
                                         deadline_of_step(flags, fabric_timeout), false);
    // srun passes on the status of the rank that reports: 0 or 1 for a verdict, 2 for a bad flag.
    if (srun.output.empty()) {
        return {"", Verdict::unknown, srun.status == 2,
                "rank 0 gave no report, and srun " + (srun.ok() ? "ended" : srun.failure)};
    }
    if (srun.status == 0) return {srun.output, Verdict::pass};
    return {srun.output, srun.status == 1 ? Verdict::fail : Verdict::unknown};
}

FabricStepResult test_running_job(const Request& request, Strings flags) {
    // The caller may be in another job, or be root, whose environment is not the owner's to see.
    keep_only_variables([](std::string_view name) {
        return contains(job_variables, name) || leads_to_controller(name) ||
               one_of(name, {"PATH", "SLURM_JWT"});
    });
    flags.emplace_back("--json-first");
    const ChildResult step =
        ask_slurm(command_for_ranks({"--jobid=" + request.job.job, "--chdir=/"}, flags),
                  deadline_of_step(flags, request.plan.settings().fabric_timeout));
    // A site's TaskProlog may write there first.
    const std::size_t json = std::min(step.output.find("{\""), step.output.size());
    const std::size_t end = step.output.find('\n', json);
    const StepReports reports = reports_in(step.output.substr(json, end - json) + "\n", {});
    if (end == std::string::npos) {
        return {"", Verdict::unknown, false,
                "its step gave no report (" + complaint_of(step) + ")"};
    }
    send_to_syslog(whole_job_log(reports.findings, request, "tested"));
    if (reports.findings.empty()) {
        send_to_syslog({syslog_line(request.job, request.plan.mode, "tested", {}, {})});
    }
    ask_for_retests({request}, reports.findings, Deadline(Milliseconds(10'000)));
    const Verdict verdict = verdict_of(reports.findings);
    return {printable_lines(step.output.substr(end + 1)),
            verdict == Verdict::pass && !step.ok() ? Verdict::unknown : verdict};
}

}  // namespace ibp
