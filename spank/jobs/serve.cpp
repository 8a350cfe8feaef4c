#include "jobs/serve.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "jobs/exit_hook.h"
#include "jobs/fabric_step.h"
#include "jobs/plugstack.h"
#include "jobs/requeue.h"
#include "jobs/whole_job.h"
#include "launch/inspection.h"
#include "os/files.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr Milliseconds time_to_lift(15'000);
constexpr int fewest_steps_to_spare_one = 100;

// Of the step that is to be tested, or else of the job. Empty if the controller does not say.
Strings nodes_to_check(const JobRequest& job) {
    const std::string which =
        job.step.empty() ? "--jobs=" + (job.batch_job.empty() ? job.launch.job.job : job.batch_job)
                         : "--steps=" + job.step;
    const ChildResult nodes =
        ask_slurm({"squeue", "-ah", which, "-o", "%N"}, Deadline(time_to_name_nodes));
    return nodes.ok() ? hosts_in(join(nonempty_pieces(nodes.output, '\n'), ",")) : Strings();
}

// None of the job's SLURM_ and SRUN_ variables is set here, so they cannot shape this step. Given
// no numbers, srun starts one task on each node of the job.
ChildResult run_step(const JobRequest& job) {
    const Plan& plan = job.launch.plan;
    Strings command = srun_for_ranks();
    command.insert(command.end(), {"--label", "--jobid=" + job.launch.job.job});
    if (job.components > 1) {
        setenv("SLURM_HET_SIZE", std::to_string(job.components).c_str(), 1);
        command.push_back("--het-group=0-" + std::to_string(job.components - 1));
    }
    if (!job.step.empty()) {
        const Strings nodes = nodes_to_check(job);
        if (nodes.empty()) return {"", -1, "squeue does not list the step"};
        command.insert(command.end(), {"--nodelist=" + fold_hosts(nodes),
                                       "--nodes=" + std::to_string(nodes.size())});
    }
    if (plan.picked) setenv("IB_PREFLIGHT", name_of(plan.mode).c_str(), 1);
    setenv(job_name_variable, job.batch_job.c_str(), 1);
    setenv(checked_node_variable, job.launch.job.node.c_str(), 1);
    const bool traffic = plan.whole_job() == WholeJob::fabric;
    if (!traffic) command.emplace_back("--mpi=none");
    command.insert(command.end(), {real_path("/proc/self/exe"), "fabric", "--format=json",
                                   "--for-launch=" + name_of(plan.mode)});
    if (!traffic) command.emplace_back("--no-traffic");
    return ask_slurm(command, Deadline(plan.settings().fabric_timeout + Milliseconds(5000)));
}

// A batch job can afford to wait for the controller, and for a prolog on its other nodes.
Findings findings_of_nodes(const JobRequest& job) {
    const Deadline patience(job.batch_job.empty() ? Milliseconds(0) : time_for_a_late_step);
    while (true) {
        const ChildResult step = run_step(job);
        StepReports reports = reports_in(step.output, step.ok() ? Strings() : nodes_to_check(job));
        const bool controller_is_away = !reports.any_came && is_passing_trouble(step);
        const bool prolog_may_run =
            step.timed_out && !slurm_setting(job.slurm_conf, "prolog").empty();
        if ((!controller_is_away && !prolog_may_run) ||
            is_refused(job.launch.plan, reports.findings) || patience.passed()) {
            add_silence(reports, step);
            return reports.findings;
        }
        std::this_thread::sleep_for(Milliseconds(3000));
    }
}

Answer check_all_nodes(const JobRequest& job) {
    const Plan& plan = job.launch.plan;
    // A script may need all the steps that such a site allows.
    if (plan.settings().whole_job == WholeJob::automatic && plan.whole_job() == WholeJob::nodes &&
        to_number<int>(slurm_setting(job.slurm_conf, "maxstepcount"))
                .value_or(fewest_steps_to_spare_one) < fewest_steps_to_spare_one) {
        return {};
    }
    Findings findings = job.findings;
    for (const Finding& finding : findings_of_nodes(job)) findings.push_back(finding);
    for (const LogEntry& entry : whole_job_log(findings, job.launch)) send_to_syslog(entry);
    return whole_job_answer(findings, job.launch);
}

Answer follow_up(const JobRequest& job) {
    // A requeue sends it to every process of the job. scontrol inherits this.
    (void)std::signal(SIGTERM, SIG_IGN);
    const std::string done = requeue_refused_job(job, ask_patiently);
    if (done.empty()) return {};
    // The job's next run may empty its output file.
    send_to_syslog({"job " + job.launch.job.job + " " + done, true});
    return {{}, {}, "ib-preflight: the job " + done + "\n"};
}

// Slurm passes over an `optional` plugin that it cannot load, and then knows none of its options.
bool srun_lacks_our_option(const std::string& slurm_conf) {
    setenv("SLURM_CONF", slurm_conf.c_str(), 1);
    const ChildResult help = ask_slurm({"srun", "--help"}, Deadline(Milliseconds(2000)));
    return help.ok() && help.output.find("--nodelist") != std::string::npos &&
           help.output.find("--ib-preflight") == std::string::npos;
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

void let_job_return(const std::string& job, const std::string& node, bool found_fit,
                    Deadline deadline) {
    lift_exclusion(job, node, found_fit, ask_patiently,
                   Deadline(std::min(deadline.left(), time_to_lift)));
}

Answer inspect_under_slurm(const Request& request, Channel& caller, Deadline deadline) {
    ProbeOptions options;
    options.find_plugin_use = [&] {
        const Inspection& inspection = request.inspection.value();
        const std::string command = real_path("/proc/self/exe");
        const std::string sample =
            command.substr(0, command.rfind('/')) + "/../share/ib-preflight/plugstack.conf";
        const Plugstack plugstack = find_plugstack(Tree(""), sample, inspection.slurm_conf);
        const bool shows_notes = !one_of(inspection.format, {"line", "prolog"});
        return PluginUse{plugstack.unused, shows_notes && !plugstack.enabled_by.empty() &&
                                               srun_lacks_our_option(plugstack.enabled_by)};
    };
    return answer_inspection(request, options, caller, deadline);
}

}  // namespace ibp
