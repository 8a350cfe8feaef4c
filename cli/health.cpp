// `health`.

#include "commands.h"
#include "console.h"
#include "probe/privileged/history_file.h"

namespace ibp {

Report check_fitness(const Site& site, bool as_strict, Counters counters) {
    const std::string user = geteuid() == 0 ? site.configuration.settings.health_user : "";
    Vantage vantage = clean_vantage(user);
    vantage.slots = true;
    vantage.gpus = true;
    vantage.pci_config = true;
    vantage.counters = counters == Counters::compare;
    vantage.enforcement = vantage.counters;
    Report report = examine(site, Mode::fix, true, vantage);
    report.judgement = judge_fitness(report.facts, site.configuration, as_strict);
    return report;
}

int health_command(const Options& options) {
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    const Settings& settings = site->configuration.settings;
    const std::string error =
        options.forget ? forget_history(settings.state_dir, settings.timeout / 4) : "";
    if (!error.empty()) return complain("--forget: " + error, exit_unknown);
    const Report report = check_fitness(*site, options.as_strict, Counters::compare);
    return print(formatted(report, *site, options.format),
                 exit_code_of(verdict_of(report.findings())));
}

}  // namespace ibp
