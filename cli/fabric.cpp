#include "commands.h"
#include "console.h"
#include "fabric/rank.h"
#include "jobs/fabric_step.h"
#include "jobs/request.h"
#include "judge/health/last_retest.h"
#include "site.h"

namespace ibp {
namespace {

constexpr const char* usage = R"(`fabric` must run on each node of a job, under its launcher:
    srun -N64 --mpi=pmi2 ib-preflight fabric     # also --mpi=pmix, mpirun and mpiexec
    ib-preflight fabric                          # inside salloc or sbatch: starts that step itself
    ib-preflight fabric --jobid=N                # from anywhere: tests a running job's nodes)";

// For a launch, a node is judged by the settings that its plugin read. It is left out if that would
// refuse less than the launch does, as during a rollout, or has no word to give.
bool adopt_plan_of_node(Site& site, const Options& options) {
    const auto request = keyed::parse<Request>(environment_value(request_variable));
    if (!request) return false;
    site.configuration = request->plan.configuration;
    const Mode launch = parse_mode(options.for_launch).value_or(Mode::strict);
    return request->plan.mode >= std::min(launch, Mode::strict);
}

ExitCode print_report(const FabricReport& report, const Options& options) {
    if (options.json_first) print(report.as_json(), exit_pass);
    return print(options.format == "json" ? report.as_json() : report.as_text(wants_colour()),
                 exit_code_of(report.verdict()));
}

int run_as_rank(Site site, const Options& options,
                const std::function<void(const FabricReport&)>& conclude = {}) {
    const bool takes_part = options.for_launch.empty() || adopt_plan_of_node(site, options);
    const std::string node = printable(started_by_mpirun() ? short_name(site.host) : site.node);
    const auto check = [&](const Settings& settings) {
        site.configuration.settings = settings;
        // The mode fix has no word for a node without RDMA.
        return check_site(site, false, parse_mode(options.for_launch) != Mode::fix);
    };
    const auto tell = [&](const fabric::RankResult& result) {
        const ExitCode status = result.report ? print_report(*result.report, options) : exit_pass;
        if (result.report && conclude) conclude(*result.report);
        return result.error.empty() ? status : complain(result.error, exit_unknown);
    };
    return fabric::run_rank({node, site.configuration.settings, options.bandwidth,
                             !options.for_launch.empty(), takes_part},
                            check, tell);
}

int print_step(const FabricStepResult& step, const Settings& settings, const Options& options) {
    if (step.bad_usage) return exit_usage;
    if (!step.report.empty()) return print(step.report, exit_code_of(step.verdict));
    return print_report(FabricReport::of_failed_step(step.failure, settings), options);
}

}  // namespace

int rank_of_retest(const Options& options, const Configuration& configuration,
                   const std::optional<SubjectOfRetest>& subject) {
    const Site site{host_name(), node_name(), "", std::nullopt, configuration};
    return run_as_rank(site, options, [&](const FabricReport& report) {
        if (!subject) return;
        const RetestVerdict verdict = judge_retest(
            {site.node, report.as_json(), subject->own_line, subject->resumes, std::time(nullptr)},
            read_last_retest(subject->last_retest));
        write_all(channel_fd, verdict.record + "\n" + verdict.line + "\n");
    });
}

int test_job_as_owner(const Request& request, const Options& options, const Strings& flags) {
    return print_step(test_running_job(request, flags), request.plan.settings(), options);
}

int fabric_command(const Options& options) {
    // A typo on one node is its own warning. If that rank left, all others would wait for it.
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    // Where the plugin is loaded, it has reported for this node and this is not reached.
    if (options.no_traffic) return print(report_for_job(site->node, {}), exit_pass);
    if (launcher_offers_rendezvous() && !in_interactive_shell()) return run_as_rank(*site, options);
    if (!may_start_step()) return complain(usage);
    const Settings& settings = site->configuration.settings;
    return print_step(run_fabric_step(flags_for_ranks(options), settings.fabric_timeout), settings,
                      options);
}

}  // namespace ibp
