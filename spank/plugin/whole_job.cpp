#include "whole_job.h"

#include <unistd.h>

#include <csignal>

#include "client.h"
#include "command.h"
#include "os/files.h"

namespace ibp {
namespace {

// Beyond the command's own deadlines, for ending what it has started.
constexpr Milliseconds time_to_wind_up(10'000);
// srun already holds the step's credential, which by default expires after two minutes.
constexpr Milliseconds longest_wait_in_srun(60'000);

int components_of(spank_t spank) {
    return std::max(1, to_number<int>(job_variable(spank, "SLURM_HET_SIZE")).value_or(1));
}

void tell_of_silence(const LaunchRequest& request, const std::string& what,
                     const ChildResult& reply) {
    const std::string why =
        ", since ib-preflight gave no answer (" + printable(reply.failure) + ")";
    if (request.plan.raises()) {
        write_all(STDERR_FILENO, "ib-preflight: warning: the job " + what + why + "\n");
    }
    send_to_syslog({"job " + request.job.job + " " + what + why, true});
}

}  // namespace

SlurmJob batch_job(spank_t spank, const std::string& slurm_conf) {
    // The variables of an array or a heterogeneous job are also inherited by the jobs that it
    // submits, and requeueing by them would hit the wrong job.
    SlurmJob job;
    job.configuration = slurm_conf;
    const std::uint32_t array = job_number(spank, S_JOB_ARRAY_ID);
    if (array != 0) {
        job.array_task =
            std::to_string(array) + "_" + std::to_string(job_number(spank, S_JOB_ARRAY_TASK_ID));
    }
    const std::string id = std::to_string(job_number(spank, S_JOB_ID));
    if (job_variable(spank, "SLURM_JOB_ID_HET_GROUP_0") == id) {
        job.components = components_of(spank);
    }
    return job;
}

void check_whole_job(const LaunchRequest& request, const Strings& environment,
                     LaunchAnswer& answer) {
    const ChildResult reply = ask_command(whole_job_subcommand, request, environment,
                                          request.plan.settings().fabric_timeout + time_to_wind_up);
    const auto whole = read_launch_answer(reply.output);
    if (!whole) return tell_of_silence(request, "goes on without a check of all its nodes", reply);
    write_all(STDERR_FILENO, whole->message);
    answer.refused = answer.refused || whole->refused;
    answer.causes.insert(answer.causes.end(), whole->causes.begin(), whole->causes.end());
}

void follow_up_refusal(LaunchRequest request, const LaunchAnswer& answer) {
    // A requeue sends SIGTERM to this task. Its death would end the step, and with it the command,
    // which has yet to exclude the broken nodes.
    (void)std::signal(SIGTERM, SIG_IGN);
    request.causes = answer.causes;
    const ChildResult reply =
        ask_command(refused_subcommand, request, {}, time_to_requeue + time_to_wind_up);
    if (const auto done = read_launch_answer(reply.output)) {
        write_all(STDERR_FILENO, done->message);
    } else if (request.plan.settings().requeue > 0) {
        tell_of_silence(request, "may not have been requeued", reply);
    }
}

void check_from_srun(spank_t spank, const Strings& arguments) {
    const std::uint32_t step = job_number(spank, S_JOB_STEPID);
    const bool several_nodes = job_number(spank, S_JOB_NNODES) > 1 || components_of(spank) > 1;
    const bool for_step = started_in_job() && option_was_typed();
    if (!several_nodes || (step != 0 && !for_step) || switched_off()) return;

    LaunchRequest request;
    Configuration configuration = site_settings(arguments);
    Milliseconds& timeout = configuration.settings.fabric_timeout;
    timeout = std::min(timeout, longest_wait_in_srun);
    const Plan& plan = request.plan = make_plan(configuration, client_mode(), false);
    // The first step of a batch job comes after its check, so this is salloc.
    const bool asked = !started_in_job() || (plan.picked && plan.mode == Mode::fabric);
    if (plan.whole_job() != WholeJob::fabric || !asked || runs_fabric(spank)) return;

    request.audience.mode_option = "--ib-preflight=";
    request.slurm.configuration = environment_value("SLURM_CONF");
    // In a heterogeneous job, only the variable is sure to name the leader.
    request.job = {environment_value("SLURM_JOB_ID"), "job", environment_value("SLURM_JOB_USER")};
    if (for_step) {
        request.slurm.step =
            std::to_string(job_number(spank, S_JOB_ID)) + "." + std::to_string(step);
        request.job.job = std::to_string(job_number(spank, S_JOB_ID));
    } else {
        request.slurm.components = components_of(spank);
    }
    LaunchAnswer answer;
    check_whole_job(request, judged_variables(spank), answer);
    // Under an `optional` line Slurm would ignore a failing hook. srun's own watcher then ends the
    // step, and gives back an allocation that srun made.
    if (answer.refused) _exit(1);
}

}  // namespace ibp
