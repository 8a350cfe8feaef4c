#include "jobs/prolog.h"

#include <fcntl.h>
#include <sys/file.h>

#include <ctime>
#include <thread>

#include "jobs/drain.h"
#include "launch/launch.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/syslog.h"

namespace ibp {
namespace {

constexpr const char* drain_lock_path = "/run/ib-preflight.lock";
constexpr Milliseconds longest_wait_for_lock(10'000);
constexpr Milliseconds longest_stagger(4000);
constexpr std::time_t seconds_to_settle = 300;

// SINFO_PARTITION, SLURM_CLUSTERS and their like would change what is counted, and where.
void prepare_environment_for_slurm() {
    std::map<std::string, std::string> kept;
    for (const char* name : {"PATH", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
        kept[name] = environment_value(name);
    }
    // Slurm gives a prolog no PATH, so any that is set comes from the site's own script.
    if (kept["PATH"].empty()) kept["PATH"] = "/usr/local/bin:/usr/bin:/bin";
    kept["SLURM_TIME_FORMAT"] = "%s";
    clearenv();
    for (const auto& [name, value] : kept) {
        if (!value.empty()) setenv(name.c_str(), value.c_str(), 1);
    }
}

DrainResult drain_in_turn(const Request& request, const std::string& reason) {
    // Slurm starts its health check on all nodes at once.
    const auto stagger = std::hash<std::string>()(request.job.node) % longest_stagger.count();
    std::this_thread::sleep_for(Milliseconds(stagger));

    // Another job's prolog must not fail on seeing a drain that is about to be taken back.
    const Fd lock(open(drain_lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    const Deadline deadline(longest_wait_for_lock);
    while (lock && flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (deadline.passed()) {
            return {false, "is not drained: another run of the prolog is still waiting for Slurm"};
        }
        std::this_thread::sleep_for(Milliseconds(20));
    }
    prepare_environment_for_slurm();
    return drain_within_limit(request.job.node, reason, request.plan.settings().drain_limit,
                              ask_slurm);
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
    Inspection& inspection = request.inspection.value();
    inspection.format = "line";
    inspection.as_strict = inspection.as_strict || settings.mode >= Mode::strict;
    // Where a job waits, no counter is read and no history is kept.
    inspection.upkeep = !job;
    const Reply reply = inspect(request, settings.health_user, true);
    if (starts_with(reply.first_line(), "OK ")) return false;
    const std::string fault = reply.fault();
    const DrainResult result =
        act_on(starts_with(reply.first_line(), "ERROR "), fault, request, job.has_value());
    log_for_prolog(printable(request.job.node) + " " + result.account + " [" + fault + "]" +
                   (job ? " (job " + std::to_string(*job) + ")" : ""));
    return result.out_of_service;
}

}  // namespace ibp
