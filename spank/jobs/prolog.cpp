#include "jobs/prolog.h"

#include "jobs/drain.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/syslog.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr Milliseconds longest_wait_for_lock(10'000);
constexpr Milliseconds longest_stagger(4000);
// From here up, Slurm numbers the jobs that `srun --no-allocate` makes up.
constexpr std::uint32_t first_made_up_job = 0xffff0000;

DrainResult drain_in_turn(const Request& request, const std::string& reason) {
    prepare_to_drain(request.job.node, longest_stagger);
    const DrainLock lock{Deadline(longest_wait_for_lock)};
    if (lock.timed_out) {
        return {false, "is not drained: another check of it is still waiting for Slurm"};
    }
    return drain_within_limit(request.job.node, reason, request.plan.settings().drain_limit,
                              ask_slurm);
}

bool job_has_one_node() {
    return hosts_in(environment_value("SLURM_NODELIST")).size() == 1 &&
           !has_variable("SLURM_HET_JOB_ID");
}

// Empty if it is to be drained.
std::string why_not_drain(const Look& look, const Configuration& configuration, bool job_waits) {
    if (!configuration.problems.empty()) {
        return "the settings have an error, at " + configuration.problems[0].where;
    }
    // slurmd runs its health check as it starts, when no fault is proven. For a job, the look has
    // excused those that may yet end.
    if (has_just_booted() && (!job_waits || look.kind != Look::unfit)) return "it has just booted";
    if (look.kind != Look::unfit) return "the check was inconclusive";
    if (configuration.settings.mode == Mode::observe) return "the mode is observe";
    return configuration.settings.drain == DrainChoice::no ? "drain=no is set" : "";
}

}  // namespace

void log_for_prolog(const std::string& text) {
    send_to_syslog({"slurm-prolog: " + text, true});
    write_all(STDERR_FILENO, "ib-preflight: slurm-prolog: " + text + "\n");
}

bool run_slurm_prolog(Request request) {
    const Settings settings = request.plan.settings();
    if (settings.mode == Mode::off && request.plan.configuration.problems.empty()) return false;
    const auto job = to_number<std::uint32_t>(environment_value("SLURM_JOB_ID"));
    // A retest checks its nodes itself, and must be able to start on a broken one.
    if (job >= first_made_up_job) return false;
    if (job && settings.check_jobs == JobChoice::multi_node && job_has_one_node()) return false;
    Inspection& inspection = request.inspection.value();
    inspection.format = "prolog";
    inspection.as_strict = inspection.as_strict || settings.mode >= Mode::strict;
    // Where a job waits, no counter is read and no history is kept.
    inspection.upkeep = !job;
    const bool was_busy = a_job_may_interfere();
    const Look look = look_in(inspect(request, settings.health_user, true),
                              [&] { return was_busy || a_job_may_interfere(); });
    if (look.kind == Look::fit) return false;
    const std::string obstacle = why_not_drain(look, request.plan.configuration, job.has_value());
    const DrainResult result = obstacle.empty()
                                   ? drain_in_turn(request, drain_reason_prefix + look.fault)
                                   : DrainResult{false, "is not drained: " + obstacle};
    log_for_prolog(printable(request.job.node) + " " + result.account + " [" + look.fault + "]" +
                   (job ? " (job " + std::to_string(*job) + ")" : ""));
    return result.out_of_service;
}

}  // namespace ibp
