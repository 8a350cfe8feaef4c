// What the Slurm plugin asks of the command. It runs as the job's user, with the job's judged
// variables as its environment.

#include <fcntl.h>

#include <csignal>

#include "commands.h"
#include "jobs/fabric_step.h"
#include "jobs/requeue.h"
#include "jobs/whole_job.h"
#include "launch/handover.h"
#include "os/files.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

LaunchAnswer check_this_node(const LaunchRequest& request) {
    Vantage vantage;
    vantage.environment = true;
    return answer_for(preflight(
                          request.plan, [&] { return request.limits; }, vantage),
                      request);
}

// None of the job's SLURM_ and SRUN_ variables is set here, so they cannot shape this step. Given
// no numbers, srun starts one task on each node of the job.
ChildResult run_ranks(const LaunchRequest& request) {
    const Plan& plan = request.plan;
    const SlurmJob& job = request.slurm;
    const Deadline deadline(plan.settings().fabric_timeout + Milliseconds(5000));
    Strings command = srun_for_ranks();
    command.push_back("--jobid=" + request.job.job);
    if (job.components > 1) {
        setenv("SLURM_HET_SIZE", std::to_string(job.components).c_str(), 1);
        command.push_back("--het-group=0-" + std::to_string(job.components - 1));
    }
    if (!job.step.empty()) {
        ChildResult nodes =
            ask_slurm({"squeue", "-ah", "--steps=" + job.step, "-o", "%N"}, deadline);
        if (!nodes.ok()) return nodes;
        const std::string list(trim(nodes.output));
        command.insert(command.end(),
                       {"--nodelist=" + list, "--nodes=" + std::to_string(hosts_in(list).size())});
    }
    if (plan.picked) setenv("IB_PREFLIGHT", name_of(plan.mode).c_str(), 1);
    command.insert(command.end(), {real_path("/proc/self/exe"), "fabric", "--format=json",
                                   "--for-launch=" + name_of(plan.mode)});
    if (plan.whole_job() == WholeJob::nodes) command.emplace_back("--no-traffic");
    return ask_slurm(command, deadline);
}

LaunchAnswer check_all_nodes(const LaunchRequest& request) {
    const ChildResult step = run_ranks(request);
    const JobFinding no_report{Code::peer_silent,
                               Severity::unknown,
                               {},
                               {},
                               "its step gave no report (" + complaint_of(step) + ")",
                               ""};
    const auto findings = read_job_findings(step.output).value_or(std::vector{no_report});
    for (const LogEntry& entry : whole_job_log(findings, request)) send_to_syslog(entry);
    return whole_job_answer(findings, request);
}

LaunchAnswer follow_up(const LaunchRequest& request) {
    // A requeue sends it to every process of the job. scontrol inherits this.
    (void)std::signal(SIGTERM, SIG_IGN);
    const Deadline deadline(time_to_requeue);
    const std::string done = requeue_refused_job(
        request, [&](const Strings& command) { return ask_slurm(command, deadline); });
    if (done.empty()) return {};
    // The job's next run may empty its output file.
    send_to_syslog({"job " + request.job.job + " " + done, true});
    return {true, "ib-preflight: the job " + done + "\n", {}};
}

}  // namespace

bool serve_plugin(const std::string& subcommand, const Strings& arguments) {
    const auto serve = subcommand == launch_subcommand      ? check_this_node
                       : subcommand == whole_job_subcommand ? check_all_nodes
                       : subcommand == refused_subcommand   ? follow_up
                                                            : nullptr;
    if (serve == nullptr || arguments.empty()) return false;
    const auto request = read_launch_request(arguments[0]);
    if (!request) return false;
    isolate();
    if (serve != check_this_node) {
        fcntl(channel_fd, F_SETFD, FD_CLOEXEC);
        const std::string& configuration = request->slurm.configuration;
        if (!configuration.empty()) setenv("SLURM_CONF", configuration.c_str(), 1);
    }
    write_all(channel_fd, write_launch_answer(serve(*request)));
    return true;
}

}  // namespace ibp
