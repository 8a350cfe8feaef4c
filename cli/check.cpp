// `check` and `capture`.

#include <pwd.h>

#include "commands.h"
#include "console.h"
#include "limits/origin.h"
#include "model/capture.h"
#include "report/formats.h"

namespace ibp {
namespace {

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

bool may_ask_for(const std::string& user) {
    if (user.empty()) return true;
    if (geteuid() != 0) {
        complain("--user is for root only");
    } else if (getpwnam(user.c_str()) == nullptr) {
        complain("--user: there is no user " + excerpt(user));
    } else {
        return true;
    }
    return false;
}

}  // namespace

Vantage clean_vantage(const std::string& user) {
    Vantage vantage;
    vantage.user = user;
    vantage.start = Vantage::Start::spawn;
    return vantage;
}

Report examine(const Site& site, Mode mode, bool raising, const Vantage& vantage) {
    Plan plan{site.configuration, mode};
    plan.checks = !probe_in_doubt(site.configuration);
    const auto raise = [&]() -> std::optional<Limits> {
        if (!site.sysroot.empty()) return std::nullopt;
        return raise_own_limits(targets_of(plan.settings(), raising),
                                plan.settings().needed_memlock());
    };
    return preflight(plan, raise, vantage);
}

std::string formatted(const Report& report, const Site& site, const std::string& format) {
    if (format == "json") return as_json(report, site.node);
    if (format == "line") return as_line(report);
    if (format == "prometheus") return as_prometheus(report, std::time(nullptr));
    return as_text(report, site.node, wants_colour());
}

Report check_site(const Site& site, const std::string& user, bool asked) {
    if (site.captured) {
        return {Plan{site.configuration, Mode::strict}, *site.captured,
                judge(*site.captured, site.configuration, true)};
    }
    Vantage vantage = user.empty() ? Vantage() : clean_vantage(user);
    if (user.empty()) vantage.sysroot = site.sysroot;
    vantage.environment = user.empty() && site.sysroot.empty();
    vantage.asked = asked;
    vantage.slots = asked;
    vantage.gpus = asked;
    vantage.pci_config = asked && user.empty();
    return examine(site, Mode::strict, false, vantage);
}

int check_command(const Options& options) {
    const auto site = may_ask_for(options.user) ? open_site(options, true) : std::nullopt;
    if (!site) return exit_usage;
    const Report report = check_site(*site, options.user);
    const bool hint = options.format == "text" && site->is_this_host();
    return print(formatted(report, *site, options.format) + (hint ? hint_about_jobs() : ""),
                 exit_code_of(verdict_of(report.findings())));
}

int capture_command(const Options& options) {
    auto site = may_ask_for(options.user) ? open_site(options, true) : std::nullopt;
    if (!site) return exit_usage;
    // Whoever judges it may have other settings.
    Depth& depth = site->configuration.settings.probe;
    depth = std::max(depth, Depth::quick);
    return print(
        write_capture({site->node, site->full_host, check_site(*site, options.user).facts}),
        exit_pass);
}

}  // namespace ibp
