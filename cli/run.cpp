#include "commands.h"
#include "launch/answer/messages.h"
#include "launch/check.h"
#include "limits/origin.h"
#include "site.h"

namespace ibp {
namespace {

// As `env` has it.
constexpr int exit_refused = 125;

JobName job_name(const Site& site) {
    const std::string slurm = environment_value("SLURM_JOB_ID");
    return {slurm.empty() ? environment_value("PBS_JOBID") : slurm, "run",
            environment_value("USER"), site.node};
}

// In a child, which does nothing that can hang and so can always be reaped. A probe that cannot be
// killed is then no child of the job.
std::optional<Reply> check_apart(const Request& request) {
    if (!request.plan.probes(request.limits)) return std::nullopt;
    Child child([] {
        isolate();
        _exit(serve_launch(Deadline::Clock::now()));
    });
    return ask(child, request, false);
}

}  // namespace

int run_command(const Options& options) {
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    // The caller could as well leave `run` out, so user_modes does not bind it.
    const Configuration& configuration = site->configuration;
    const bool picked = any(options.settings, [](const Word& word) { return word.key == "mode"; });
    const Mode mode = configuration.settings.mode;
    const Plan plan = picked ? Plan{configuration, mode, true, mode != Mode::off}
                             : make_plan(configuration, "", false);

    const Settings& settings = plan.settings();
    const Limits limits =
        plan.mode == Mode::off ? Limits() : raise_own_limits(settings, plan.raises());
    const Request request{plan, limits, job_name(*site), {"--mode=", "", false, true}, true};
    const Answer answer = answer_in(check_apart(request), request);
    const bool refused = is_refused(plan, answer.findings);
    write_all(STDERR_FILENO, job_message(request, answer.findings));
    send_to_syslog(log_entry(request, answer, refused));
    if (refused) return exit_refused;

    execute(options.operands, "ib-preflight: ");
}

}  // namespace ibp
