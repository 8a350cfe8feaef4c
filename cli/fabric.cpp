#include <set>
#include <thread>

#include "commands.h"
#include "console.h"
#include "fabric/job.h"
#include "fabric/job_report.h"
#include "fabric/run.h"
#include "fabric/traffic/worker.h"
#include "jobs/fabric_step.h"
#include "launch/handover.h"

namespace ibp {
namespace {

using fabric::Card;

constexpr const char* usage = R"(`fabric` must run on each node of a job, under its launcher:
    srun -N64 --mpi=pmi2 ib-preflight fabric     # also --mpi=pmix, mpirun and mpiexec
    ib-preflight fabric                          # inside salloc or sbatch: starts that step itself)";

// For saying goodbye to the launcher.
constexpr Milliseconds parting_time(2000);

// The last two such parts of `fabric_timeout` are for ending a run in which a rank is silent.
Milliseconds margin_of(const Settings& settings) {
    return std::min(settings.fabric_timeout / 8, Milliseconds(2000));
}

// mpirun and mpiexec may hand every rank the SLURMD_NODENAME of the node where they were started.
std::string node_name(const Site& site) {
    const bool by_srun = environment_value("OMPI_COMM_WORLD_RANK").empty() &&
                         environment_value("MPI_LOCALRANKID").empty();
    return printable(by_srun ? site.node : site.host);
}

Card check_and_open(Site site, const Options& options, fabric::Worker& worker, Deadline deadline) {
    Settings& settings = site.configuration.settings;
    settings.timeout = std::min(settings.timeout, deadline.left() / 2 + Milliseconds(1));
    settings.probe = std::max(settings.probe, Depth::quick);
    Report report = check_site(site, "", false);
    // That mode has no word for a node without RDMA.
    if (parse_mode(options.for_launch) == Mode::fix) {
        report.judgement = judge(report.facts, site.configuration, false);
    }
    const JobSettings variables = settings_of_job(report.facts);
    Card card{node_name(site), report.findings(), {}, "", settings.ignore, settings.fail};
    if (!options.no_traffic) fabric::offer_ports(report.judgement, variables, card);
    if (!card.ports.empty()) {
        worker.start(card, fabric::wishes_of_job(variables), options.bandwidth,
                     Deadline(deadline.left() / 2));
    }
    return card;
}

// For a launch, a node is judged by the settings that its plugin read. It is left out if that would
// refuse less than the launch does, as during a rollout, or has no word to give.
bool adopt_plan_of_node(Site& site, const Options& options) {
    const auto request = read_launch_request(environment_value(request_variable));
    if (!request) return false;
    site.configuration = request->plan.configuration;
    const Mode launch = parse_mode(options.for_launch).value_or(Mode::strict);
    return request->plan.mode >= std::min(launch, Mode::strict);
}

// Whether every lower rank is silent, so that it falls to this one to report a run that failed.
// Nothing if the launcher cannot tell.
std::optional<bool> is_lowest_left(Rendezvous& rendezvous, Deadline deadline) {
    for (int lower = 0; lower < rendezvous.rank(); ++lower) {
        const auto reached = rendezvous.reached_barrier(lower, deadline);
        if (!reached) return std::nullopt;
        if (*reached) return false;
    }
    return true;
}

// A rank that is stuck would keep the launcher waiting for ever. The pause lets the others leave
// first, and under PMI-1 we do not wait to be killed: srun would then exit with that signal.
ExitCode end_the_job(Rendezvous& rendezvous, ExitCode status, Milliseconds pause) {
    std::this_thread::sleep_for(pause);
    const bool pmi1 = !environment_value("PMI_FD").empty();
    rendezvous.abort(status, Deadline(pmi1 ? Milliseconds(0) : parting_time));
    return status;
}

// Names the ranks that did not come to the last barrier, as far as the launcher tells. It blames
// none of them, since a node may only have been slow to start the step.
fabric::SharedFinding silent_ranks(Rendezvous& rendezvous, const fabric::RunResult& run,
                                   const Settings& settings) {
    if (!run.failure->timed_out) {
        return {{}, fabric::silent("the ranks lost touch: " + std::string(run.failure->what()))};
    }
    const Deadline deadline(margin_of(settings));
    std::set<std::string> nodes;
    Strings ranks;
    for (int rank = 0; rank < rendezvous.size() && !deadline.passed(); ++rank) {
        if (rendezvous.reached_barrier(rank, deadline).value_or(true)) continue;
        ranks.push_back("rank " + std::to_string(rank));
        const auto index = static_cast<std::size_t>(rank);
        std::string node = run.conductor ? run.conductor->network().cards[index].node : "";
        if (node.empty()) node = rendezvous.host_of(rank, deadline);
        if (!node.empty()) nodes.insert(node);
    }
    const std::string who =
        ranks.empty() ? "a rank that the launcher does not name" : in_words(ranks);
    return {{nodes.begin(), nodes.end()},
            fabric::silent(who + " did not answer within " +
                           thousandths(settings.fabric_timeout.count()) +
                           " s, so the test was not finished")};
}

FabricReport report_of(Rendezvous& rendezvous, const fabric::RunResult& run, const Card& own,
                       const Settings& settings) {
    const fabric::Network alone{{own}};
    const fabric::Network& network = run.conductor ? run.conductor->network() : alone;
    const auto needed = static_cast<std::size_t>(settings.min_ports.value_or(1));
    fabric::Outcome outcome = run.conductor && run.conductor->links_settled()
                                  ? fabric::judge_network(network, needed)
                                  : fabric::judge_nodes(network);
    if (run.failure) outcome.shared.push_back(silent_ranks(rendezvous, run, settings));
    return {network.cards, std::move(outcome), settings};
}

ExitCode print_report(const FabricReport& report, const Options& options) {
    return print(options.format == "json" ? report.as_json() : report.as_text(wants_colour()),
                 exit_code_of(report.verdict()));
}

// Only the rank that reports has a verdict to exit with: launchers differ in how they combine
// several.
int run_as_rank(Site site, const Options& options) {
    const bool takes_part = options.for_launch.empty() || adopt_plan_of_node(site, options);
    const Settings& settings = site.configuration.settings;
    const Deadline whole(settings.fabric_timeout);
    const JoinedRendezvous joined = join_rendezvous(whole);
    if (joined.failure) {
        return complain(
            "cannot contact the other ranks through the launcher: " + joined.failure->message,
            exit_unknown);
    }
    Rendezvous& rendezvous = *joined.rendezvous;
    const int rank = rendezvous.rank();
    // The others give up first, so that they have gone when rank 0 has the launcher end the job.
    const Milliseconds patience =
        settings.fabric_timeout - (rank == 0 ? 1 : 2) * margin_of(settings);
    const Deadline deadline(patience - (settings.fabric_timeout - whole.left()));

    fabric::Participant self{{}, nullptr, options.bandwidth, patience};
    const fabric::RunResult run = [&] {
        fabric::Worker worker;
        if ((rank == 0 || rendezvous.first_on_node()) && takes_part) {
            self.card = check_and_open(site, options, worker, deadline);
        }
        self.carry_out = [&](const fabric::Order& order, Deadline limit) {
            return worker.carry_out(order, limit);
        };
        return fabric::take_part(rendezvous, self, deadline);
    }();

    const auto report = [&] {
        return print_report(report_of(rendezvous, run, self.card, settings), options);
    };
    const Milliseconds margin = margin_of(settings);
    const auto pause = [&] { return std::min(whole.left() * 3 / 4, 2 * margin); };
    auto lowest = run.failure ? is_lowest_left(rendezvous, Deadline(margin)) : false;
    if (rank != 0 && lowest.value_or(false)) {
        // Rank 0 has more time than this one. If it still comes, it reports.
        std::this_thread::sleep_for(pause());
        lowest = is_lowest_left(rendezvous, Deadline(margin)).value_or(true);
    }
    if (lowest.value_or(false)) {
        const ExitCode status = report();
        return end_the_job(rendezvous, status, pause());
    }
    if (!lowest && rank == 1) {
        // If rank 0 is there, it ends the job meanwhile. A second report must not join its own.
        std::this_thread::sleep_for(4 * margin);
        complain("rank 0 has not reported: " + std::string(run.failure->what()) + " [peer-silent]");
        return end_the_job(rendezvous, exit_unknown, Milliseconds(0));
    }
    const ExitCode status = rank == 0 ? report() : exit_pass;
    rendezvous.finish(Deadline(parting_time));
    return status;
}

int run_as_step(const Site& site, const Options& options) {
    const Settings& settings = site.configuration.settings;
    // The ranks keep the real deadline. This one is for a step that never starts.
    const Milliseconds slack = options.bandwidth ? std::chrono::minutes(10) : Milliseconds(5000);
    const ChildResult step = run_step(options, Deadline(settings.fabric_timeout + slack));
    if (!step.output.empty()) {
        const bool is_verdict = step.status == exit_pass || step.status == exit_failure;
        return print(step.output, is_verdict ? static_cast<ExitCode>(step.status) : exit_unknown);
    }
    if (step.status == exit_usage) return exit_usage;
    fabric::Outcome outcome;
    outcome.shared.push_back({{},
                              fabric::silent("rank 0 gave no report, and srun " +
                                             (step.failure.empty() ? "ended" : step.failure))});
    return print_report(FabricReport({}, outcome, settings), options);
}

}  // namespace

int fabric_command(const Options& options) {
    // A typo on one node is its own warning. If that rank left, all others would wait for it.
    const auto site = open_site(options, false);
    if (!site) return exit_usage;
    if (launcher_offers_rendezvous() && !in_interactive_shell()) return run_as_rank(*site, options);
    if (may_start_step()) return run_as_step(*site, options);
    return complain(usage);
}

}  // namespace ibp
