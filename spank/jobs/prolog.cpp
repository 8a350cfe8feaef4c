#include "jobs/prolog.h"

#include <ctime>

#include "jobs/drain.h"
#include "launch/launch.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/syslog.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr Milliseconds longest_wait_for_lock(10'000);
constexpr Milliseconds longest_stagger(4000);
constexpr std::time_t seconds_to_settle = 300;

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
           environment_value("SLURM_HET_JOB_ID").empty();
}

// slurmd runs its health check as it starts, when links may still be coming up.
bool has_just_booted() {
    timespec uptime{};
    return clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 && uptime.tv_sec < seconds_to_settle;
}

DrainResult act_on(bool broken, const std::string& fault, const Request& request, bool job_waits) {
    const Configuration& configuration = request.plan.configuration;
    if (!configuration.problems.empty()) {
        return {false, "is not drained: the settings have an error, at " +
                           configuration.problems[0].where};
    }
    if (!broken) {
        return {false, "is not drained: the check was inconclusive"};
    }
    if (configuration.settings.mode == Mode::observe) {
        return {false, "is not drained: the mode is observe"};
    }
    if (configuration.settings.drain == DrainChoice::no) {
        return {false, "is not drained: drain=no is set"};
    }
    if (!job_waits && has_just_booted()) return {false, "is not drained: it has just booted"};
    return drain_in_turn(request, drain_reason_prefix + fault);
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
    if (job && settings.check_jobs == JobChoice::multi_node && job_has_one_node()) return false;
    Inspection& inspection = request.inspection.value();
    inspection.format = "prolog";
    inspection.as_strict = inspection.as_strict || settings.mode >= Mode::strict;
    // Where a job waits, no counter is read and no history is kept.
    inspection.upkeep = !job;
    const bool was_busy = a_job_may_interfere();
    const Reply reply = inspect(request, settings.health_user, true);
    if (starts_with(reply.first_line(), "OK ")) return false;
    const std::string fault = reply.fault();
    const bool broken =
        starts_with(reply.first_line(), "ERROR ") ||
        (starts_with(reply.first_line(), "UNLESS-BUSY ") && !was_busy && !a_job_may_interfere());
    const DrainResult result = act_on(broken, fault, request, job.has_value());
    log_for_prolog(printable(request.job.node) + " " + result.account + " [" + fault + "]" +
                   (job ? " (job " + std::to_string(*job) + ")" : ""));
    return result.out_of_service;
}

}  // namespace ibp
