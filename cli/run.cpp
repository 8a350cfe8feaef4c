#include "commands.h"
#include "console.h"
#include "launch/verdict.h"
#include "limits/origin.h"

namespace ibp {
namespace {

// As `env` has them.
constexpr int exit_refused = 125;
constexpr int exit_cannot_execute = 126;
constexpr int exit_not_found = 127;

JobName job_name(const Site& site) {
    const std::string slurm = environment_value("SLURM_JOB_ID");
    return {slurm.empty() ? environment_value("PBS_JOBID") : slurm, "run",
            environment_value("USER"), site.node};
}

}  // namespace

int run_command(const Options& options) {
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    // The caller could as well leave `run` out, so user_modes does not bind it.
    const Configuration& configuration = site->configuration;
    const bool picked = any(options.settings, [](const Word& word) { return word.key == "mode"; });
    const Plan plan = picked ? Plan{configuration, configuration.settings.mode, true}
                             : make_plan(configuration, "", false);

    Vantage vantage;
    vantage.start = Vantage::Start::fork_supervised;
    vantage.environment = true;
    vantage.asked = true;
    const Settings& settings = plan.settings();
    const Report report = preflight(
        plan,
        [&] {
            return raise_own_limits(targets_of(settings, plan.raises()), settings.needed_memlock());
        },
        vantage);
    write_all(STDERR_FILENO, job_message(report, {site->node, "--mode=", ""}));
    log_launch(report, job_name(*site), report.refused());
    if (report.refused()) return exit_refused;

    const std::vector<char*> argv = c_strings(options.operands);
    execvp(argv[0], argv.data());
    const int error = errno;
    complain("cannot run " + excerpt(options.operands[0]) + ": " + error_text(error));
    return error == ENOENT ? exit_not_found : exit_cannot_execute;
}

}  // namespace ibp
