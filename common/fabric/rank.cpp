#include "fabric/rank.h"

#include <thread>

#include "fabric/traffic/traffic.h"
#include "model/libraries.h"
#include "os/identity.h"

namespace ibp::fabric {
namespace {

// For saying goodbye to the launcher.
constexpr Milliseconds parting_time(2000);

NodeInfo check_and_open(const RankOptions& options, const CheckNode& check, Worker& worker,
                        Deadline deadline) {
    Settings settings = options.settings;
    settings.timeout = std::min(settings.timeout, deadline.left() / 2 + Milliseconds(1));
    settings.probe = std::max(settings.probe, Depth::quick);
    const Report report = check(settings);
    const Judgement& judgement = report.judgement;
    const JobSettings variables = settings_of_job(report.facts);
    NodeInfo node{options.node, judgement.findings, {}, "", settings.ignore, settings.fail};
    offer_ports(judgement, variables, node,
                report.facts.survey && report.facts.survey->job.has_gpu);
    if (node.ports.empty() || !judgement.census) return node;
    TrafficSetup setup{{wishes_of(Library::nccl, variables), wishes_of(Library::ucx, variables)},
                       {},
                       options.bandwidth};
    // The way of a library that the job does not use only shows what would work instead.
    if (node.shows[0] && !node.shows[1] && setup.wishes[0].traffic_class != 0) {
        setup.wishes[1].own_traffic_class = false;
    }
    for (const Adapter& adapter : judgement.census->survey->adapters) {
        if (card_of(adapter).is_identified()) setup.cards.push_back(card_of(adapter));
    }
    worker.start(node, setup, Deadline(deadline.left() / 2));
    return node;
}

enum class Duty { none, report, report_and_abort, complain_and_abort };

struct Rank {
    const RankOptions& options;
    Rendezvous& rendezvous;
    Deadline end;
    // The last two such parts of `fabric_timeout` are for ending a run in which a rank is silent.
    Milliseconds margin = std::min(options.settings.fabric_timeout / 8, Milliseconds(2000));

    void let_others_act() const {
        std::this_thread::sleep_for(std::min(end.left() * 3 / 4, 2 * margin));
    }

    ProtocolResult run_test(const CheckNode& check, NodeInfo& own) const {
        // The others give up first, so that they have gone when rank 0 has the launcher end the
        // job.
        const bool leads = rendezvous.rank() == 0;
        const Milliseconds reserve = (leads ? 1 : 2) * margin;
        const Deadline deadline(end.left() - reserve);
        Worker worker;
        if (options.takes_part && (leads || rendezvous.first_on_node())) {
            own = check_and_open(options, check, worker, deadline);
        }
        const auto carry_out = [&](const WorkOrder& order, Deadline limit) {
            return worker.carry_out(order, limit);
        };
        const Milliseconds batch_timeout = options.settings.fabric_timeout - reserve;
        return take_part(rendezvous, {own, carry_out, options.bandwidth, batch_timeout}, deadline);
    }

    // The lowest rank that is not silent reports. Where the launcher cannot tell which that is, it
    // is left to rank 0, and rank 1 complains if it is still alive well after rank 0 would have
    // aborted.
    Duty duty_after_failure() const {
        if (rendezvous.rank() == 0) return Duty::report_and_abort;
        const std::optional<bool> silent = lower_ranks_are_silent();
        if (!silent.has_value() && rendezvous.rank() == 1) {
            std::this_thread::sleep_for(4 * margin);
            return Duty::complain_and_abort;
        }
        if (!silent.value_or(false)) return Duty::none;
        // Rank 0 has more time than this one, and may still come.
        let_others_act();
        return lower_ranks_are_silent().value_or(true) ? Duty::report_and_abort : Duty::none;
    }

    // Nothing if the launcher cannot tell.
    std::optional<bool> lower_ranks_are_silent() const {
        const Deadline deadline(margin);
        for (int lower = 0; lower < rendezvous.rank(); ++lower) {
            const auto reached = rendezvous.reached_barrier(lower, deadline);
            if (!reached) return std::nullopt;
            if (*reached) return false;
        }
        return true;
    }

    // Those that did not come to the last barrier, as far as the launcher tells. None is blamed,
    // since a node may only have been slow to start the step.
    Finding name_silent_ranks(const RendezvousError& failure, const Network* network) const {
        if (!failure.timed_out) {
            return without_blame(peer_silent("the ranks lost touch: " + failure.message), {});
        }
        const Deadline deadline(margin);
        Strings nodes, ranks;
        for (int rank = 0; rank < rendezvous.size() && !deadline.passed(); ++rank) {
            if (rendezvous.reached_barrier(rank, deadline).value_or(true)) continue;
            ranks.push_back("rank " + std::to_string(rank));
            const std::string name =
                network != nullptr ? network->nodes[static_cast<std::size_t>(rank)].name : "";
            nodes.push_back(name.empty() ? rendezvous.host_of(rank, deadline) : name);
        }
        const std::string message =
            (ranks.empty() ? "a rank that the launcher does not name" : in_words(ranks)) +
            " did not answer within " + thousandths(options.settings.fabric_timeout.count()) +
            " s, so the test was not finished";
        return without_blame(peer_silent(message), without_empty(nodes));
    }

    FabricReport make_report(const ProtocolResult& test, const NodeInfo& own) const {
        const Network alone{{own}};
        const Network& network = test.conductor ? test.conductor->network() : alone;
        const auto needed = static_cast<std::size_t>(options.settings.min_ports.value_or(1));
        FabricResults results = test.conductor && test.conductor->links_settled()
                                    ? judge_network(network, needed)
                                    : judge_nodes(network);
        // A launch also brings nodes together that are meant to have no RDMA.
        const auto has_port = [](const NodeInfo& node) { return !node.ports.empty(); };
        if (!test.failure && (!options.links_only || count_where(network.nodes, has_port) > 1)) {
            require_a_rail(network, results);
        }
        const auto is_told = [&](const Finding& finding) {
            return options.links_only && !needs_traffic(finding.code);
        };
        for (Findings& own_faults : results.by_rank) remove_where(own_faults, is_told);
        if (test.failure) {
            results.between_nodes.push_back(
                name_silent_ranks(*test.failure, test.conductor ? &network : nullptr));
        }
        return {network.nodes, std::move(results), options.settings};
    }
};

}  // namespace

int run_rank(const RankOptions& options, const CheckNode& check,
             const std::function<int(const RankResult&)>& tell) {
    const Deadline end(options.settings.fabric_timeout);
    const auto [rendezvous, failure] = join_rendezvous(end);
    if (failure) {
        return tell(
            {{}, "cannot contact the other ranks through the launcher: " + failure->message});
    }
    const Rank rank{options, *rendezvous, end};
    NodeInfo own;
    const ProtocolResult test = rank.run_test(check, own);
    Duty duty = rendezvous->rank() == 0 ? Duty::report : Duty::none;
    if (test.failure) duty = rank.duty_after_failure();
    RankResult result;
    if (test.failure && duty == Duty::complain_and_abort) {
        result.error = "rank 0 has not reported: " + test.failure->message + " [peer-silent]";
    } else if (duty != Duty::none) {
        result.report = rank.make_report(test, own);
    }
    const int status = tell(result);

    // A rank that is stuck would keep the launcher waiting for ever, unless the job is aborted.
    if (duty == Duty::none || duty == Duty::report) {
        rendezvous->finish(Deadline(parting_time));
        return status;
    }
    if (duty == Duty::report_and_abort) rank.let_others_act();
    // Under PMI-1 we do not wait to be killed: srun would then exit with that signal.
    rendezvous->abort(status, Deadline(has_variable("PMI_FD") ? Milliseconds(0) : parting_time));
    return status;
}

}  // namespace ibp::fabric
