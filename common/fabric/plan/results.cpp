#include "fabric/plan/results.h"

#include <cerrno>

#include "judge/census.h"
#include "settings/hostlist.h"

namespace ibp::fabric {
namespace {

// NCCL waits for ARP far longer than we can, so a few pairs of sound ports may only be slow.
bool may_be_slow_arp(const Network& network, const Pairs& failed, const Pairs& all) {
    std::set<PortId> sound;
    for (const Pair& pair : all) {
        if (pair.symptom < Symptom::mtu) sound.insert({pair.a, pair.b});
    }
    return failed.size() <= 4 + all.size() / 100 && !any(failed, [&](const Pair& pair) {
               const Link& link = network.links[pair.last];
               return !link.has_error(ETIMEDOUT) || link.has_error(ENETUNREACH) ||
                      sound.count(pair.a) + sound.count(pair.b) < 2;
           });
}

// Turns the blame of one view into findings.
struct BlameWriter {
    void add_rail(const Rail& rail, const RailBlame& blame, const Pairs& all, bool spare) {
        for (const PortFault& fault : blame.faults) {
            const std::uint32_t rank = network.rank_of(fault.port);
            if (fault.symptom == Symptom::cut && is_swapped(fault.port)) {
                swaps[rank].emplace(fault.port, reached.at(fault.port));
            } else {
                results.by_rank[rank].push_back(fault_of(network, fault, view));
            }
        }
        if (!blame.split.empty()) {
            Finding split = split_of(network, rail, blame.split, view);
            if (spare) split.severity = Severity::warning;
            results.between_nodes.push_back(split);
        }
        for (const Pairs& pairs : group_by(blame.unexplained, &Pair::symptom)) {
            Finding finding = unexplained_of(network, pairs, view);
            const Pair& pair = pairs[0];
            if (pair.symptom == Symptom::cut && is_swapped(pair.a) && is_swapped(pair.b)) {
                explain_swap(network, {*reached.find(pair.a), *reached.find(pair.b)}, finding);
            }
            // Ports that only a few nodes have may rightly be on unrelated networks.
            if (!rail.usual || may_be_slow_arp(network, pairs, all)) {
                finding.severity = std::max(finding.severity, Severity::warning);
            }
            results.between_nodes.push_back(finding);
        }
    }

    // One that lacks only a route to its own rail is not.
    bool is_swapped(PortId port) const {
        return view == View::all && reached.count(port) > 0 &&
               network.detail_of(port).route_query.empty();
    }

    void add_swaps() {
        for (const auto& [rank, swapped] : swaps) {
            PortIds ports;
            Strings words;
            for (const auto& [port, peer] : swapped) {
                ports.push_back(port);
                words.push_back(network.info_of(port).name + " reaches the rail of " +
                                network.info_of(peer).name);
            }
            Finding finding =
                finding_about(network, Code::link_unreachable, ports,
                              in_words(words) + ", and not the one that NCCL's order gives it");
            explain_swap(network, swapped, finding);
            // The note on its names is the same fault.
            remove_where(results.by_rank[rank], [](const Finding& other) {
                return other.code == Code::ports_differ && other.severity == Severity::note;
            });
            results.by_rank[rank].push_back(finding);
        }
    }

    const Network& network;
    View view;
    FabricResults& results;
    std::map<PortId, PortId> reached = reached_across(network);
    std::map<std::uint32_t, std::map<PortId, PortId>> swaps = {};
};

// Which of its ports answers ARP is a matter of chance, so no port is blamed.
void add_shared_subnet(const Network& network, const Pairs& pairs, FabricResults& results) {
    const PortIds ports = filtered(
        ends_of(pairs), [&](PortId port) { return shared_subnet_of(network, port) != nullptr; });
    if (ports.empty()) return;
    const bool cut = any(pairs, [](const Pair& pair) { return pair.symptom > Symptom::lossy; });
    Finding finding =
        finding_between(network, cut ? Code::link_unreachable : Code::link_lossy, ports,
                        "RDMA traffic is lost on " + counted(pairs.size(), "link") +
                            " to ports that share a subnet");
    finding.cause = "the ports of one subnet answer ARP for each other [roce-shared-subnet]";
    finding.remedy = shared_subnet_of(network, ports[0])->remedy;
    // Its commands name one node's addresses.
    if (nodes_of(network, ports).size() > 1) {
        finding.remedy = by_administrator("on each node, follow the fix of its roce-shared-subnet");
    }
    results.between_nodes.push_back(finding);
}

void add_bad_paths(const Network& network, const Pairs& pairs, FabricResults& results) {
    if (pairs.empty()) return;
    unsigned lost = 0;
    unsigned flows = 0;
    for (const Pair& pair : pairs) {
        lost += lost_flows(network, network.links[pair.last]);
        flows += network.links[pair.last].flows;
    }
    const std::string what = std::to_string(lost) + " of " + std::to_string(flows) +
                             " flows are lost, while the others pass,";
    results.between_nodes.push_back(between_pairs(network, Code::path_lossy, pairs, what));
}

// NCCL tries again, and UCX does not.
void add_slow_arp(const Network& network, const std::vector<Pairs>& rails, FabricResults& results) {
    const auto is_slow = [&](const Pair& pair) {
        return pair.symptom == Symptom::none && network.links[pair.last].has_error(ETIME) &&
               network.info_of(pair.a).used_by[1] && shared_subnet_of(network, pair.a) == nullptr;
    };
    Pairs slow;
    for (const Pairs& pairs : rails) extend(slow, filtered(pairs, is_slow));
    if (slow.empty()) return;
    Finding finding =
        between_pairs(network, Code::link_unreachable, slow, "traffic passes only after seconds");
    finding.severity = Severity::warning;
    finding.cause = "ARP is slow to answer, and UCX gives up after one second";
    finding.remedy = by_administrator(
        "look for a limit on the rate of ARP in the switches, or give the nodes permanent entries "
        "with `ip neighbour`");
    results.between_nodes.push_back(finding);
}

// Only links whose ports worked on their own rails at the same time count.
void add_isolated_rails(const Network& network, FabricResults& results) {
    std::vector<bool> sound(network.ports.size());
    std::map<RailId, std::pair<unsigned, unsigned>> arrived;
    std::vector<std::pair<PortId, PortId>> tried;
    for (const Link& link : network.links) {
        if (link.round != Phase::first_round || !network.is_evidence(link)) continue;
        if (!network.is_across(link)) {
            if (tally_at(link, link.a, View::nccl).message) sound[link.a] = sound[link.b] = true;
        } else if (sound[link.a] && sound[link.b]) {
            auto& [at_a, at_b] = arrived[network.rail_of(link.a)];
            at_a += tally_at(link, link.a).small;
            at_b += tally_at(link, link.b).small;
            tried.emplace_back(link.a, link.b);
        }
    }
    PortIds ports;
    Strings words;
    for (const auto& [a, b] : tried) {
        const auto [at_a, at_b] = arrived.at(network.rail_of(a));
        if (at_a > 0 && at_b > 0) continue;
        extend(ports, {a, b});
        add_once(words, network.rails[network.rail_of(a)].name + " and " +
                            network.rails[network.rail_of(b)].name);
    }
    if (ports.empty()) return;
    Finding finding = finding_between(network, Code::rails_isolated, ports,
                                      "nothing passes between the rails of " + in_words(words));
    finding.cause = "NCCL may connect the ports of different rails, and then hangs";
    finding.remedy = by_user("keep NCCL on each rail, as far as it can, or have the rails joined",
                             {"export NCCL_CROSS_NIC=0"});
    results.between_nodes.push_back(finding);
}

void add_idle_front_end(const Network& network, PortId port, FabricResults& results) {
    Strings rails;
    for (const PortInfo& other : network.node_of(port).ports) {
        if (!other.front_end) rails.push_back(other.name);
    }
    const std::string& name = network.info_of(port).name;
    Finding finding = finding_about(network, Code::link_unreachable, {port},
                                    name + " carries no RDMA traffic, but is a front-end port");
    finding.remedy = by_user("if a library picks it, list the other ports",
                             {"export NCCL_IB_HCA=" + shell_word("=" + join(rails, ",")),
                              "export UCX_NET_DEVICES=" + shell_word(join(rails, ","))});
    results.by_rank[network.rank_of(port)].push_back(note_unless(false, finding));
}

void add_slow(const Network& network, const Rail& rail, const RailSpeed& speed,
              FabricResults& results) {
    const std::string usual = "its rail's usual " + describe_speed(speed.usual);
    for (const SlowPort& slow : speed.slow_ports) {
        results.by_rank[network.rank_of(slow.port)].push_back(finding_about(
            network, Code::link_slow, {slow.port},
            network.info_of(slow.port).name + (slow.sending ? " sends " : " receives ") +
                describe_speed(slow.best) + " at best, under half of " + usual));
    }
    if (speed.of_others > 0) {
        const std::string message = "the rail of " + rail.name + " carries " +
                                    describe_speed(speed.most) + " at best, under half of the " +
                                    describe_speed(speed.of_others) + " of others of its rate";
        results.between_nodes.push_back(
            finding_between(network, Code::link_slow, rail.ports, message));
    }
    if (speed.unexplained.empty()) return;
    results.between_nodes.push_back(between_pairs(network, Code::link_slow, speed.unexplained,
                                                  "traffic is under half of " + usual));
}

// Lists the rails that were tested, and the ports that were not.
void list_rails(const Network& network, const std::vector<Pairs>& pairs,
                const std::vector<RailBlame>& blame, FabricResults& results) {
    const std::vector<RailSpeed> speeds = judge_speed(network);
    const std::set<PortId> idle = idle_front_ends(network);
    for (const PortId port : idle) add_idle_front_end(network, port, results);
    for (RailId id = 0; id < network.rails.size(); ++id) {
        const Rail& rail = network.rails[id];
        PortIds ports;
        for (const PortId port : rail.ports) {
            const NodeInfo& node = network.node_of(port);
            if (!node.trouble.empty() || idle.count(port) > 0) continue;
            const char* why = nullptr;
            if (blame[id].unproven) {
                why = "no datagram passed, but jobs on this kind of adapter may not use them";
            }
            if (pairs[id].empty()) why = "no other node has a usable port on its rail";
            if (contains(blame[id].misplaced, port)) {
                why = "its name differs from other nodes' ports, so its rail is unknown";
            }
            if (why == nullptr) {
                ports.push_back(port);
            } else {
                results.untested[{network.info_of(port).name, why}].push_back(node.name);
            }
        }
        if (ports.empty()) continue;
        results.rails.push_back({rail.name, rail.link_layer, nodes_of(network, ports), speeds[id]});
        add_slow(network, rail, speeds[id], results);
    }
    sort_by(results.rails, &TestedRail::name, comes_before);
}

}  // namespace

std::string describe_speed(std::uint64_t bytes_per_second) {
    const auto megabits = static_cast<std::int64_t>(bytes_per_second / 125'000);
    if (megabits >= 1000) return thousandths(megabits / 100 * 100) + " Gb/s";
    return thousandths(static_cast<std::int64_t>(bytes_per_second / 12'500) * 100) + " Mb/s";
}

Finding peer_silent(const std::string& message) {
    return {Code::peer_silent,
            {Subject::node, {}},
            message,
            by_administrator("run `ib-preflight check` on the node and look in `dmesg`; where "
                             "nodes are only slow to start a step, raise `fabric_timeout`")};
}

Finding without_blame(Finding finding, const Strings& nodes) {
    finding.nodes = fold_hosts(nodes);
    finding.blames_nodes = false;
    return finding;
}

FabricResults judge_nodes(const Network& network) {
    FabricResults results;
    Strings late;
    for (const NodeInfo& node : network.nodes) {
        Findings& findings = results.by_rank.emplace_back(node.findings);
        if (node.trouble == out_of_time) {
            late.push_back(node.name);
        } else if (!node.trouble.empty()) {
            findings.push_back(peer_silent("it dropped out: " + node.trouble));
        }
        for (const std::string& port : node.left_out) {
            results.untested[{port, "the job's device list leaves it out"}].push_back(node.name);
        }
        for (const PortInfo& port : node.ports) {
            if (port.failed) {
                findings.push_back(
                    peer_silent(port.name + " could not be tested: " + port.untested));
                findings.back().subject = about_ports({port.name});
            } else if (!port.untested.empty()) {
                results.untested[{port.name, port.untested}].push_back(node.name);
            }
        }
    }
    if (!late.empty()) {
        Finding finding = peer_silent("time ran out while the test was still making progress");
        finding.remedy =
            by_administrator("raise `fabric_timeout`, since a bad link makes the test take longer");
        results.between_nodes.push_back(without_blame(finding, late));
    }
    judge_differences(network, results.by_rank);
    return results;
}

FabricResults judge_network(const Network& network, std::size_t needed_rails) {
    FabricResults results = judge_nodes(network);
    const std::vector<Pairs> pairs = pairs_by_rail(network);
    const std::vector<RailBlame> for_both = lay_blame(network);
    list_rails(network, pairs, for_both, results);
    if (!any(network.links, std::not_fn(&Link::whole))) return results;

    Pairs in_shared_subnet, on_bad_paths;
    for (const View view : {View::all, View::nccl, View::ucx}) {
        const std::vector<RailBlame> blame =
            view == View::all ? for_both : lay_blame(network, view);
        // A rail that was not tested gets the benefit of the doubt, unless it is a front end.
        const auto is_front_end = [&](PortId port) { return network.info_of(port).front_end; };
        std::size_t whole = 0;
        for (RailId id = 0; id < network.rails.size(); ++id) {
            const Rail& rail = network.rails[id];
            const bool idle = pairs[id].empty() && any(rail.ports, is_front_end);
            const bool split = !blame[id].split.empty() || !for_both[id].split.empty();
            if (!split && !idle && (rail.usual || rail.ports.size() > 1)) ++whole;
        }
        const bool spare = whole >= std::max<std::size_t>(needed_rails, 1);
        BlameWriter writer{network, view, results};
        for (RailId id = 0; id < network.rails.size(); ++id) {
            writer.add_rail(network.rails[id], blame[id], pairs[id], spare);
            extend(in_shared_subnet, blame[id].in_shared_subnet);
            if (view == View::all) extend(on_bad_paths, blame[id].on_bad_paths);
        }
        writer.add_swaps();
    }
    add_shared_subnet(network, in_shared_subnet, results);
    add_bad_paths(network, on_bad_paths, results);
    add_slow_arp(network, pairs, results);
    add_isolated_rails(network, results);
    return results;
}

void require_a_rail(const Network& network, FabricResults& results) {
    const Strings nodes = without_empty(mapped(network.nodes, &NodeInfo::name));
    const auto is_told = [](const Findings& found) { return verdict_of(found) != Verdict::pass; };
    if (nodes.size() < 2 || !results.rails.empty() || any(results.by_rank, is_told) ||
        is_told(results.between_nodes)) {
        return;
    }
    Finding finding =
        peer_silent("no rail was tested, so nothing shows that these nodes reach each other");
    finding.remedy = by_administrator(
        "test them with the job's own library, or mend what kept their ports from being tested");
    results.between_nodes.push_back(without_blame(finding, nodes));
}

}  // namespace ibp::fabric
