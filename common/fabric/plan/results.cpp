#include "fabric/plan/results.h"

#include <cerrno>
#include <set>

#include "judge/census.h"
#include "settings/hostlist.h"

namespace ibp::fabric {
namespace {

Code code_of(Symptom symptom) {
    if (symptom == Symptom::cut) return Code::link_unreachable;
    return symptom == Symptom::mtu ? Code::link_mtu : Code::link_lossy;
}

Remedy remedy_for(Code code) {
    switch (code) {
        case Code::link_mtu:
            return by_administrator(
                "give the switch ports on the way an MTU as large as the interface's, or lower "
                "the interface's");
        case Code::link_lossy:
            return by_administrator(
                "read the error counters of the port and of its switch port; reseat or replace "
                "the cable");
        case Code::link_slow:
            return by_administrator(
                "check the cable, the PCIe slot and any rate limit, then confirm with ib_write_bw");
        case Code::fabric_split:
            return by_administrator(
                "check the rail's switches and the links between them, and their VLANs or "
                "partitions; if jobs should not use the rail, list it in `ignore_devices`");
        default:
            return by_administrator(
                "check the cable, and the switch port's VLAN or partition; on RoCE, also that "
                "nothing drops UDP port 4791");
    }
}

// A failure that a variable of the job may have caused is first of all the user's to look at.
Finding finding_about(const Network& network, Code code, const PortIds& ports,
                      const std::string& message) {
    std::set<std::string> names;
    std::set<std::string> forced;
    bool misdirected = false;
    for (const PortId port : ports) {
        const PortInfo& info = network.info_of(port);
        names.insert(info.name);
        if (!info.forced.empty()) forced.insert(info.forced);
        misdirected = misdirected || info.misdirected();
    }
    Finding finding{
        code, {Subject::ports, {names.begin(), names.end()}}, message, remedy_for(code)};
    if (forced.empty() || (code != Code::link_unreachable && code != Code::fabric_split)) {
        return finding;
    }
    finding.message += "; " + in_words({forced.begin(), forced.end()});
    finding.remedy = by_user("correct or unset that variable" +
                             (misdirected ? "" : "; if it is right, " + finding.remedy.text));
    return finding;
}

Strings nodes_of(const Network& network, const PortIds& ports) {
    std::set<std::string> nodes;
    for (const PortId port : ports) nodes.insert(network.node_of(port).name);
    return {nodes.begin(), nodes.end()};
}

std::string percent(unsigned part, unsigned whole) {
    return std::to_string((100 * part + whole / 2) / std::max(whole, 1U)) + "%";
}

// What a port and its peers received from each other in the last trial of each pair.
struct Directions {
    unsigned sent_each_way = 0;
    unsigned small_in = 0;
    unsigned small_out = 0;
    unsigned full_in = 0;
    unsigned full_out = 0;
    unsigned mtu = UINT16_MAX;
    int error = 0;
};

Directions directions_of(const Network& network, const PortFault& fault) {
    Directions sum;
    for (const Pair& pair : fault.proof) {
        if (pair.symptom != fault.symptom) continue;
        const Link& link = network.links[pair.last];
        const LinkCounts& here = link.a == fault.port ? link.at_a : link.at_b;
        const LinkCounts& there = link.a == fault.port ? link.at_b : link.at_a;
        sum.sent_each_way += small_datagrams(link.round);
        sum.small_in += here.small;
        sum.small_out += there.small;
        sum.full_in += here.full;
        sum.full_out += there.full;
        if (here.error != 0) sum.error = here.error;
        sum.mtu = std::min<unsigned>(
            {sum.mtu, network.info_of(link.a).address.mtu, network.info_of(link.b).address.mtu});
    }
    return sum;
}

std::string why_unreachable(const Directions& sum) {
    if (sum.error == ETIMEDOUT) return "address resolution gets no answer from them";
    if (sum.error != 0) return "addressing them fails with \"" + error_text(sum.error) + "\"";
    if (sum.small_in == 0 && sum.small_out == 0) return "nothing passes in either direction";
    if (sum.small_out == 0) return "it receives, but nothing that it sends arrives";
    if (sum.small_in == 0) return "what it sends arrives, but it receives nothing";
    if (2 * std::min(sum.small_in, sum.small_out) < sum.sent_each_way) {
        return "most packets are lost";
    }
    return "datagrams pass, but reliable connections do not";
}

std::string message_of(const Network& network, const PortFault& fault) {
    const std::string& name = network.info_of(fault.port).name;
    const Directions sum = directions_of(network, fault);
    if (fault.symptom == Symptom::mtu) {
        const char* way = sum.full_in != 0    ? "that it sends"
                          : sum.full_out != 0 ? "that are sent to it"
                                              : "in both directions";
        return name + " passes small packets, but loses those of " + std::to_string(sum.mtu) +
               " bytes " + way;
    }
    if (fault.symptom == Symptom::lossy) {
        const auto lost = [&](unsigned arrived) {
            return percent(sum.sent_each_way - std::min(arrived, sum.sent_each_way),
                           sum.sent_each_way);
        };
        return name + " loses " + lost(sum.small_out) + " of the packets that it sends, and " +
               lost(sum.small_in) + " of those sent to it";
    }
    const std::string message = name + " reaches none of its peers, which reach each other";
    return network.info_of(fault.port).misdirected() ? message
                                                     : message + ": " + why_unreachable(sum);
}

using PortPairs = std::vector<std::pair<PortId, PortId>>;

Finding between_pairs(const Network& network, Code code, const PortPairs& pairs,
                      const std::string& what) {
    PortIds ports;
    Strings words;
    for (const auto& [a, b] : pairs) {
        ports.insert(ports.end(), {a, b});
        words.push_back(network.node_of(a).name + " " + network.info_of(a).name + " and " +
                        network.node_of(b).name + " " + network.info_of(b).name);
    }
    const std::string message = what + " between " + in_words(words) +
                                "; nothing shows whether a node or a switch is at fault, "
                                "so neither end is blamed";
    return without_blame(finding_about(network, code, ports, message), nodes_of(network, ports));
}

// Ports that only a few nodes have may rightly be on unrelated networks.
void add_unexplained(const Network& network, const Rail& rail, const Pairs& pairs,
                     FabricResults& results) {
    for (const auto& [symptom, what] :
         {std::pair(Symptom::cut, "RDMA traffic does not pass"),
          std::pair(Symptom::mtu, "small packets pass, but those of the full MTU do not,"),
          std::pair(Symptom::lossy, "over 5% of packets are lost")}) {
        PortPairs ends;
        for (const Pair& pair : pairs) {
            if (pair.symptom == symptom) ends.emplace_back(pair.a, pair.b);
        }
        if (ends.empty()) continue;
        results.between_nodes.push_back(between_pairs(network, code_of(symptom), ends, what));
        if (!rail.usual) results.between_nodes.back().severity = Severity::warning;
    }
}

Finding split_of(const Network& network, const Rail& rail, const std::vector<PortIds>& groups) {
    PortIds all;
    PortIds alone;
    Strings words;
    for (const PortIds& group : groups) {
        all.insert(all.end(), group.begin(), group.end());
        if (group.size() == 1) alone.push_back(group[0]);
        if (group.size() > 1) words.push_back(fold_hosts(nodes_of(network, group)));
    }
    std::string message = "on the rail of " + rail.name + ", no node reaches any other";
    if (!words.empty()) {
        message = "the rail of " + rail.name +
                  " falls into groups that do not reach each other: " + in_words(words);
        if (!alone.empty()) {
            message += "; nodes that reach no other: " + fold_hosts(nodes_of(network, alone));
        }
    }
    return without_blame(finding_about(network, Code::fabric_split, all, message),
                         nodes_of(network, all));
}

void add_slow(const Network& network, const RailSpeed& speed, FabricResults& results) {
    const std::string usual = "its rail's usual " + describe_speed(speed.usual);
    for (const SlowPort& slow : speed.slow_ports) {
        results.by_rank[network.ports[slow.port].rank].push_back(finding_about(
            network, Code::link_slow, {slow.port},
            network.info_of(slow.port).name + (slow.sending ? " sends " : " receives ") +
                describe_speed(slow.best) + " at best, under half of " + usual));
    }
    PortPairs ends;
    for (const Flow& flow : speed.unexplained) ends.emplace_back(flow.from, flow.to);
    if (ends.empty()) return;
    results.between_nodes.push_back(
        between_pairs(network, Code::link_slow, ends, "traffic is under half of " + usual));
}

// Why a rail proves nothing; empty if it does.
std::string why_untested(const Pairs& pairs, const RailBlame& blame) {
    if (pairs.empty()) return "no other node has a usable port on its rail";
    return blame.unproven ? "no datagram passed, but jobs on this kind of adapter may not use them"
                          : "";
}

// In a tie, the larger value.
template <class Value>
Value most_common(const std::map<Value, std::size_t>& counts) {
    const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    return counts.empty() ? Value()
                          : std::max_element(counts.rbegin(), counts.rend(), rarer)->first;
}

std::string link_layers_of(const NodeInfo& node) {
    std::set<std::string> layers;
    for (const PortInfo& port : node.ports) layers.insert(port.link_layer);
    return join({layers.begin(), layers.end()}, " and ");
}

// A node that failed its own check offers no ports, and has been told why.
bool is_compared(const NodeInfo& node) {
    return !node.name.empty() && node.trouble.empty() &&
           verdict_of(node.findings) == Verdict::pass &&
           !has(node.findings, Code::env_disables_rdma);
}

Finding differs(const Strings& ports, const std::string& message) {
    return {Code::ports_differ,
            {Subject::ports, ports},
            message,
            by_administrator("unless the node is meant to differ, compare `ibv_devinfo` there and "
                             "on another node; `min_ports` and `min_rate` make this a failure")};
}

// Adds `ports-differ` to the findings of each node that has fewer ports than most, or another link
// layer or rate.
void judge_differences(const Network& network, std::vector<Findings>& by_rank) {
    std::map<std::size_t, std::size_t> counts;
    std::map<std::string, std::size_t> layers;
    for (const NodeInfo& node : network.nodes) {
        if (!is_compared(node)) continue;
        ++counts[node.ports.size()];
        if (!node.ports.empty()) ++layers[link_layers_of(node)];
    }
    const std::size_t usual_count = most_common(counts);
    const std::string usual_layers = most_common(layers);
    for (std::size_t rank = 0; rank < network.nodes.size(); ++rank) {
        const NodeInfo& node = network.nodes[rank];
        if (!is_compared(node)) continue;
        Strings names;
        for (const PortInfo& port : node.ports) names.push_back(port.name);
        if (names.size() < usual_count) {
            by_rank[rank].push_back(
                differs(names, "it has " + counted(names.size(), "usable port") +
                                   (names.empty() ? "" : " (" + in_words(names) + ")") +
                                   ", and most nodes have " + std::to_string(usual_count)));
        } else if (!names.empty() && link_layers_of(node) != usual_layers) {
            by_rank[rank].push_back(differs(names, "its ports (" + in_words(names) + ") are " +
                                                       link_layers_of(node) +
                                                       ", and most nodes' are " + usual_layers));
        }
    }

    for (const Rail& rail : network.rails) {
        std::map<std::uint32_t, std::size_t> rates;
        for (const PortId port : rail.ports) ++rates[network.info_of(port).rate];
        rates.erase(0);
        const std::uint32_t usual = most_common(rates);
        for (const PortId port : rail.ports) {
            const PortInfo& info = network.info_of(port);
            if (info.rate == 0 || info.rate == usual) continue;
            by_rank[network.ports[port].rank].push_back(
                differs({info.name}, info.name + " runs at " + thousandths(info.rate) +
                                         " Gb/s, and most of its rail at " + thousandths(usual)));
        }
    }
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
            if (port.untested.empty()) continue;
            results.untested[{port.name, port.untested}].push_back(node.name);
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
    const std::vector<RailBlame> blame = lay_blame(network);
    const std::vector<RailSpeed> speeds = judge_speed(network);

    // A rail that was not tested gets the benefit of the doubt.
    std::size_t whole = 0;
    for (RailId id = 0; id < network.rails.size(); ++id) {
        const Rail& rail = network.rails[id];
        if (blame[id].split.empty() && (rail.usual || rail.ports.size() > 1)) ++whole;
    }
    for (RailId id = 0; id < network.rails.size(); ++id) {
        const Rail& rail = network.rails[id];
        const std::string why = why_untested(pairs[id], blame[id]);
        PortIds ports;
        for (const PortId port : rail.ports) {
            const NodeInfo& node = network.node_of(port);
            if (!node.trouble.empty()) continue;
            const bool misplaced = contains(blame[id].misplaced, port);
            if (!misplaced && why.empty()) {
                ports.push_back(port);
                continue;
            }
            const std::string reason =
                misplaced ? "its name differs from other nodes' ports, so its rail is unknown"
                          : why;
            results.untested[{network.info_of(port).name, reason}].push_back(node.name);
        }
        if (ports.empty()) continue;
        results.rails.push_back({rail.name, rail.link_layer, nodes_of(network, ports), speeds[id]});
        for (const PortFault& fault : blame[id].faults) {
            results.by_rank[network.ports[fault.port].rank].push_back(finding_about(
                network, code_of(fault.symptom), {fault.port}, message_of(network, fault)));
        }
        if (!blame[id].split.empty()) {
            Finding& split =
                results.between_nodes.emplace_back(split_of(network, rail, blame[id].split));
            if (whole >= std::max<std::size_t>(needed_rails, 1)) split.severity = Severity::warning;
        }
        add_unexplained(network, rail, blame[id].unexplained, results);
        add_slow(network, speeds[id], results);
    }
    return results;
}

}  // namespace ibp::fabric
