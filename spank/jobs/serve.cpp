#include "jobs/serve.h"

#include <fcntl.h>

#include <csignal>

#include "jobs/fabric_step.h"
#include "jobs/plugstack.h"
#include "jobs/requeue.h"
#include "jobs/whole_job.h"
#include "launch/inspection.h"
#include "os/files.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

// None of the job's SLURM_ and SRUN_ variables is set here, so they cannot shape this step. Given
// no numbers, srun starts one task on each node of the job.
ChildResult run_ranks(const JobRequest& job) {
    const Plan& plan = job.launch.plan;
    const Deadline deadline(plan.settings().fabric_timeout + Milliseconds(5000));
    Strings command = srun_for_ranks();
    command.push_back("--jobid=" + job.launch.job.job);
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

Answer check_all_nodes(const JobRequest& job) {
    const Findings findings = findings_of_step(run_ranks(job));
    for (const LogEntry& entry : whole_job_log(findings, job.launch)) send_to_syslog(entry);
    return whole_job_answer(findings, job.launch);
}

Answer follow_up(const JobRequest& job) {
    // A requeue sends it to every process of the job. scontrol inherits this.
    (void)std::signal(SIGTERM, SIG_IGN);
    const Deadline deadline(time_to_requeue);
    const std::string done = requeue_refused_job(
        job, [&](const Strings& command) { return ask_slurm(command, deadline); });
    if (done.empty()) return {};
    // The job's next run may empty its output file.
    send_to_syslog({"job " + job.launch.job.job + " " + done, true});
    return {{}, {}, "ib-preflight: the job " + done + "\n"};
}

}  // namespace

int serve_plugin(const std::string& subcommand) {
    fcntl(channel_fd, F_SETFD, FD_CLOEXEC);
    Channel plugin{Fd(channel_fd)};
    const Deadline patience(std::chrono::hours(1));
    const auto job = keyed::parse<JobRequest>(plugin.read_line(patience).value_or(""));
    if (!job) return 2;
    if (!job->slurm_conf.empty()) setenv("SLURM_CONF", job->slurm_conf.c_str(), 1);
    const Answer answer =
        subcommand == refused_subcommand ? follow_up(*job) : check_all_nodes(*job);
    return plugin.send_line(write_answer(answer), patience) ? 0 : 1;
}

Answer inspect_under_slurm(const Request& request, Channel& caller, Deadline deadline) {
    ProbeOptions options;
    options.find_unused_plugstack = [&] {
        const std::string command = real_path("/proc/self/exe");
        const std::string sample =
            command.substr(0, command.rfind('/')) + "/../share/ib-preflight/plugstack.conf";
        return find_unused_plugstack(Tree(""), sample, request.inspection.value().slurm_conf);
    };
    return answer_inspection(request, options, caller, deadline);
}

}  // namespace ibp
