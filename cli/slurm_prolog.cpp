// What libexec/ib-preflight/slurm-prolog runs, as root. Slurm drains a node whose prolog fails, and
// heeds no limit in that, so this exits 1 only if the node is out of service already.

#include <fcntl.h>
#include <sys/file.h>

#include <ctime>
#include <thread>

#include "commands.h"
#include "console.h"
#include "jobs/drain.h"
#include "os/fd.h"
#include "os/syslog.h"
#include "report/formats.h"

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

DrainResult drain_in_turn(const Site& site, const std::string& reason) {
    // Slurm starts its health check on all nodes at once.
    const auto stagger = std::hash<std::string>()(site.node) % longest_stagger.count();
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
    return drain_within_limit(site.node, reason, site.configuration.settings.drain_limit,
                              ask_slurm);
}

// "port-down: mlx5_0:1 is DOWN Polling, not ACTIVE": the line of `health`, without its verdict.
std::string fault_in(const Report& report) {
    const std::string line = as_line(report);
    return std::string(trim(line.substr(line.find(':') + 1)));
}

// slurmd runs its health check as it starts, when links may still be coming up.
bool has_just_booted() {
    timespec uptime{};
    return clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 && uptime.tv_sec < seconds_to_settle;
}

DrainResult act_on(const Report& report, const Site& site, bool job_waits) {
    const Configuration& configuration = site.configuration;
    if (!configuration.problems.empty()) {
        return {false, "is not drained: the settings have an error, at " +
                           configuration.problems[0].where};
    }
    if (verdict_of(report.findings()) == Verdict::unknown) {
        return {false, "is not drained: the check was inconclusive"};
    }
    if (configuration.settings.mode == Mode::observe) {
        return {false, "is not drained: the mode is observe"};
    }
    if (!job_waits && has_just_booted()) return {false, "is not drained: it has just booted"};
    return drain_in_turn(site, drain_reason_prefix + fault_in(report));
}

void log_for_prolog(const std::string& text) {
    send_to_syslog({"slurm-prolog: " + text, true});
    complain("slurm-prolog: " + text);
}

}  // namespace

int slurm_prolog_command(Strings flags) {
    if (switched_off()) return exit_pass;
    flags.insert(flags.begin(), "health");
    const auto parsed = parse_options(flags, "");
    const auto* options = std::get_if<Options>(&parsed);
    if (options == nullptr && std::get<ExitCode>(parsed) == exit_pass) return exit_pass;
    const auto site = options != nullptr ? open_site(*options, false) : std::nullopt;
    if (!site || geteuid() != 0) {
        log_for_prolog(site ? "nothing was checked: it is for slurmd to run, as root"
                            : "nothing was checked: it was given a bad flag");
        return exit_usage;
    }
    const Mode mode = site->configuration.settings.mode;
    if (mode == Mode::off && site->configuration.problems.empty()) return exit_pass;

    const auto job = to_number<std::uint32_t>(environment_value("SLURM_JOB_ID"));
    const Report report = check_fitness(*site, options->as_strict || mode >= Mode::strict,
                                        job ? Counters::skip : Counters::compare);
    if (verdict_of(report.findings()) == Verdict::pass) return exit_pass;

    const DrainResult result = act_on(report, *site, job.has_value());
    log_for_prolog(printable(site->node) + " " + result.account + " [" + fault_in(report) + "]" +
                   (job ? " (job " + std::to_string(*job) + ")" : ""));
    return result.out_of_service ? exit_failure : exit_pass;
}

}  // namespace ibp
