#include "jobs/serve.h"

#include <fcntl.h>

#include <csignal>

#include "jobs/checking_step.h"
#include "jobs/plugstack.h"
#include "jobs/requeue.h"
#include "launch/check.h"
#include "launch/inspection.h"
#include "os/files.h"
#include "os/syslog.h"

namespace ibp {
namespace {

constexpr Milliseconds time_to_lift(15'000);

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
    set_variable("SLURM_CONF", slurm_conf);
    const ChildResult help = ask_slurm({"srun", "--help"}, Deadline(Milliseconds(2000)));
    return help.ok() && holds(help.output, "--nodelist") && !holds(help.output, "--ib-preflight");
}

// Also tells whether Slurm loads the plugin.
Answer inspect_under_slurm(const Request& request, Channel& caller, Deadline deadline) {
    ProbeOptions options;
    options.find_plugin_use = [&] {
        const Inspection& inspection = request.inspection.value();
        const std::string command = real_path("/proc/self/exe");
        const std::string sample =
            command.substr(0, command.rfind('/')) + "/../share/ib-preflight/plugstack.conf";
        PluginUse use = find_plugstack(Tree(""), sample, inspection.slurm_conf);
        const bool shows_notes =
            inspection.upkeep && !one_of(inspection.format, {"line", "prolog"});
        use.fails_to_load =
            shows_notes && !use.enabled_by.empty() && srun_lacks_our_option(use.enabled_by);
        return use;
    };
    return answer_inspection(request, options, caller, deadline);
}

}  // namespace

int serve(const std::string& subcommand, Deadline::Clock::time_point started) {
    if (subcommand == launch_subcommand) return serve_launch(started, inspect_under_slurm);
    fcntl(channel_fd, F_SETFD, FD_CLOEXEC);
    Channel plugin{Fd(channel_fd)};
    const Deadline patience(std::chrono::hours(1));
    const auto job = keyed::parse<JobRequest>(plugin.read_line(patience).value_or(""));
    if (!job) return 2;
    if (!job->slurm_conf.empty()) set_variable("SLURM_CONF", job->slurm_conf);
    const Answer answer =
        subcommand == refused_subcommand ? follow_up(*job) : check_all_nodes(*job);
    return plugin.send_line(write_answer(answer), patience) ? 0 : 1;
}

void let_job_return(const std::string& job, const std::string& node, bool found_fit,
                    Deadline deadline) {
    lift_exclusion(job, node, found_fit, ask_patiently,
                   Deadline(std::min(deadline.left(), time_to_lift)));
}

}  // namespace ibp
