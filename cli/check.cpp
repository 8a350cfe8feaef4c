// `check` and `health`.

#include <pwd.h>

#include "commands.h"
#include "console.h"
#include "limits/origin.h"
#include "report/formats.h"

namespace ibp {
namespace {

// Spawned, because a fork would keep root's LD_LIBRARY_PATH and LD_PRELOAD.
Vantage clean_vantage(const std::string& user) {
    Vantage vantage;
    vantage.user = user;
    vantage.command = "/proc/self/exe";
    return vantage;
}

Report examine(const Site& site, Mode mode, bool raising, const Vantage& vantage) {
    const Plan plan{site.configuration, mode};
    const auto raise = [&]() -> std::optional<Limits> {
        if (!site.sysroot.empty()) return std::nullopt;
        return raise_own_limits(targets_of(plan.settings(), raising),
                                plan.settings().needed_memlock());
    };
    return preflight(plan, raise, vantage);
}

bool on_path(const std::string& program) {
    return any(nonempty_pieces(environment_value("PATH"), ':'),
               [&](const std::string& folder) { return exists(folder + "/" + program); });
}

std::string hint_about_jobs() {
    if (!environment_value("SLURM_JOB_ID").empty() || !environment_value("PBS_JOBID").empty()) {
        return "";
    }
    const std::string way = on_path("srun")   ? "srun ib-preflight"
                            : on_path("qsub") ? "echo ib-preflight | qsub"
                                              : "";
    if (way.empty()) return "";
    return "\nThis is not a job, and a job's limits and devices may differ. To ask there:\n      " +
           way + "\n";
}

std::string formatted(const Report& report, const Site& site, const std::string& format) {
    if (format == "json") return as_json(report, site.node);
    if (format == "line") return as_line(report);
    if (format == "prometheus") return as_prometheus(report, std::time(nullptr));
    return as_text(report, site.node, wants_colour());
}

}  // namespace

Report check_site(const Site& site, const std::string& user) {
    Vantage vantage;
    vantage.sysroot = site.sysroot;
    vantage.environment = site.sysroot.empty();
    return examine(site, Mode::strict, false, user.empty() ? vantage : clean_vantage(user));
}

int check_command(const Options& options) {
    if (!options.user.empty()) {
        if (geteuid() != 0) return complain("--user is for root only");
        if (getpwnam(options.user.c_str()) == nullptr) {
            return complain("--user: there is no user " + excerpt(options.user));
        }
    }
    const auto site = open_site(options, true);
    if (!site) return exit_usage;
    const Report report = check_site(*site, options.user);
    const bool hint = options.format == "text" && site->sysroot.empty();
    return print(formatted(report, *site, options.format) + (hint ? hint_about_jobs() : ""),
                 exit_code_of(verdict_of(report.findings())));
}

int health_command(const Options& options) {
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    const std::string user = geteuid() == 0 ? site->configuration.settings.health_user : "";
    Report report = examine(*site, Mode::fix, true, clean_vantage(user));
    judge_fitness(report.judgement.findings, report.facts, site->configuration);
    return print(formatted(report, *site, options.format),
                 exit_code_of(verdict_of(report.findings())));
}

}  // namespace ibp
