#include "jobs/running_job.h"

#include "jobs/checking_step.h"
#include "jobs/slurm.h"
#include "jobs/whole_job.h"
#include "model/variables.h"
#include "os/files.h"
#include "os/identity.h"

namespace ibp {
namespace {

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

FabricStepResult test_running_job(const Request& request, const Strings& flags) {
    keep_only_what_the_step_needs();
    Strings command = srun_for_ranks();
    command.insert(command.end(), {"--jobid=" + request.job.job, "--chdir=/",
                                   real_path("/proc/self/exe"), "fabric", "--json-first"});
    command.insert(command.end(), flags.begin(), flags.end());
    const Milliseconds slack =
        contains(flags, "--bandwidth") ? std::chrono::minutes(10) : Milliseconds(5000);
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
        send_to_syslog(
            {with_outcome(syslog_line(request.job, request.plan.mode, true, {}, {}), "tested")});
    }
    ask_for_retests({request}, reports.findings, Deadline(Milliseconds(10'000)));
    const Verdict verdict = verdict_of(reports.findings);
    return {printable_lines(step.output.substr(end + 1)),
            verdict == Verdict::pass && !step.ok() ? Verdict::unknown : verdict};
}

}  // namespace ibp
