#include <cerrno>

#include "fabric/plan/results.h"
#include "judge/census.h"
#include "model/libraries.h"
#include "settings/hostlist.h"

namespace ibp::fabric {
namespace {

Code code_of(Symptom symptom) {
    if (symptom == Symptom::cut) return Code::link_unreachable;
    return symptom == Symptom::mtu ? Code::link_mtu : Code::link_lossy;
}

Remedy remedy_for(Code code) {
    static const std::map<Code, const char*> fixes = {
        {Code::link_mtu,
         "give the switch ports on the way an MTU as large as the interface's, or lower the "
         "interface's"},
        {Code::link_lossy,
         "read the error counters of the port and of its switch port; reseat or replace the cable"},
        {Code::link_slow,
         "check the cable, the PCIe slot and any rate limit, then confirm with ib_write_bw"},
        {Code::fabric_split,
         "check the rail's switches and the links between them, and their VLANs or partitions; if "
         "jobs should not use the rail, list it in `ignore_devices`"},
        {Code::path_lossy,
         "check the links between the rail's switches, since one that is bad takes a share of all "
         "flows"},
        {Code::link_unreachable,
         "check the cable, and the switch port's VLAN or partition; on RoCE, also that nothing "
         "drops UDP port 4791"}};
    return by_administrator(value_or(fixes, code, fixes.at(Code::link_unreachable)));
}

std::string percent_lost(const EndTally& tally) {
    const unsigned lost = tally.sent - tally.small;
    return std::to_string((100 * lost + tally.sent / 2) / std::max(tally.sent, 1U)) + "%";
}

// What only one library would meet is a failure only for a job that is known to use it.
void soften_unless_shown(const Network& network, const PortIds& ports, Library library,
                         Finding& finding) {
    const bool shown = any(ports, [&](PortId port) {
        return network.node_of(port).shows.at(static_cast<std::size_t>(library));
    });
    if (!shown) finding.severity = std::max(finding.severity, Severity::warning);
}

void explain_library(const Network& network, const PortIds& ports, View view, Finding& finding) {
    const auto library = static_cast<Library>(view);
    const std::string name = name_of(library);
    const auto index = static_cast<std::size_t>(view);
    PortDetail detail;
    for (const PortId port : ports) {
        if (detail.ways.at(index).choice.empty()) detail = network.detail_of(port);
    }
    const LibraryWay& way = detail.ways.at(index);
    const std::string& better = detail.ways.at(1 - index).choice;
    finding.message = "for " + name + ", " + finding.message;
    if (!way.choice.empty()) {
        finding.cause = name + " would use " + way.choice + ", which does not work here" +
                        (better.empty() ? "" : ", while " + better + " does");
    }
    finding.remedy = by_user("make " + name + " choose what works", way.commands);
    soften_unless_shown(network, ports, library, finding);
}

// Of the errors that addressing a peer gave, the one that says most.
void explain_error(const Network& network, const PortIds& ports, Finding& finding) {
    const std::set<PortId> named(ports.begin(), ports.end());
    std::map<int, PortIds> by_error;
    for (std::size_t id = network.links.size(); id > 0; --id) {
        const Link& link = network.links[id - 1];
        if (link.round == Phase::first_round) break;
        if (link.whole() || network.is_across(link)) continue;
        const std::size_t ends = named.count(link.a) + named.count(link.b);
        if (ends < std::min<std::size_t>(named.size(), 2)) continue;
        for (const PortId port : {link.a, link.b}) by_error[link.error_at(port)].push_back(port);
    }
    for (const int harmless : {0, EINPROGRESS, ETIME}) by_error.erase(harmless);
    if (by_error.empty()) return;
    const auto& [error, at] =
        *(by_error.count(ENETUNREACH) > 0 ? by_error.find(ENETUNREACH) : by_error.begin());
    const bool own = ports.size() == 1 && contains(at, ports[0]);
    const PortDetail detail = network.detail_of(own ? ports[0] : at[0]);
    const std::string where = own ? "it" : fold_hosts(nodes_of(network, at));
    const std::string there = own ? "" : " on " + network.node_of(at[0]).name;
    if (error == ENETUNREACH) {
        finding.cause = where + " has no route to the other end through that port's interface";
        finding.remedy =
            by_administrator("add the route; this shows" + there + " whether it is there");
        if (!detail.route_query.empty()) finding.remedy.commands = {detail.route_query};
    } else if (error == ETIMEDOUT) {
        finding.cause = where + " gets no answer to ARP from the other end, or from its gateway";
        finding.remedy =
            by_administrator("see" + there +
                             " which addresses do not answer; then check "
                             "the port's address, the switch port's VLAN, and the cable");
        if (!detail.interface.empty()) {
            finding.remedy.commands = {"ip neighbour show dev " + shell_word(detail.interface)};
        }
    } else {
        finding.cause = where + " cannot address the other end: " + error_text(error);
    }
}

// A failure that a variable of the job may have caused is first of all the user's to look at.
void explain_variables(const Network& network, const PortIds& ports, View view, Finding& finding) {
    Strings forced;
    bool misdirected = false;
    for (const PortId port : ports) {
        const PortDetail detail = network.detail_of(port);
        for (const View library : {View::nccl, View::ucx}) {
            const LibraryWay& way = detail.ways.at(static_cast<std::size_t>(library));
            if (way.forced.empty() || (view != View::all && view != library)) continue;
            forced.push_back(way.forced);
            misdirected = misdirected || way.misdirected;
        }
    }
    if (forced.empty()) return;
    finding.message += "; " + in_words(distinct(forced));
    const bool certain = misdirected || view != View::all;
    finding.remedy = by_user("correct or unset that variable" +
                                 (certain ? "" : "; if it is right, " + finding.remedy.text),
                             finding.remedy.commands);
}

Finding explained(const Network& network, const PortIds& ports, Symptom symptom, View view,
                  Finding finding) {
    if (view != View::all) {
        explain_library(network, ports, view, finding);
    } else if (symptom == Symptom::cut) {
        explain_error(network, ports, finding);
    } else if (symptom == Symptom::datagrams) {
        finding.cause = "NCCL sends no datagrams, but UCX and most MPI libraries need them";
        finding.remedy = by_administrator("look for a filter that drops RDMA datagrams (UD)");
    }
    if (symptom == Symptom::cut) explain_variables(network, ports, view, finding);
    return finding;
}

// What a port and its peers received from each other in the last trial of each pair.
struct Directions {
    EndTally in;
    EndTally out;
    unsigned mtu = UINT16_MAX;
};

Directions directions_of(const Network& network, const PortFault& fault, View view) {
    Directions sum;
    const auto add = [](EndTally& to, const EndTally& more) {
        to = {to.sent + more.sent, to.small + more.small, to.full + more.full};
    };
    for (const Pair& pair : fault.proof) {
        if (pair.symptom != fault.symptom) continue;
        const Link& link = network.links[pair.last];
        add(sum.in, tally_at(link, fault.port, view));
        add(sum.out, tally_at(link, link.other_end(fault.port), view));
        sum.mtu =
            std::min<unsigned>({sum.mtu, network.info_of(link.a).mtu, network.info_of(link.b).mtu});
    }
    return sum;
}

std::string why_unreachable(const Directions& sum) {
    if (sum.in.small == 0 && sum.out.small == 0) return "nothing passes in either direction";
    if (sum.out.small == 0) return "it receives, but nothing that it sends arrives";
    if (sum.in.small == 0) return "what it sends arrives, but it receives nothing";
    if (2 * sum.in.small < sum.in.sent || 2 * sum.out.small < sum.out.sent) {
        return "most packets are lost";
    }
    return "datagrams pass, but reliable connections do not";
}

std::string message_of(const Network& network, const PortFault& fault, View view) {
    const std::string& name = network.info_of(fault.port).name;
    const Directions sum = directions_of(network, fault, view);
    if (fault.symptom == Symptom::mtu) {
        const char* way = sum.in.full != 0    ? "that it sends"
                          : sum.out.full != 0 ? "that are sent to it"
                                              : "in both directions";
        return name + " passes small packets, but loses those of " + std::to_string(sum.mtu) +
               " bytes " + way;
    }
    if (fault.symptom == Symptom::lossy) {
        return name + " loses " + percent_lost(sum.out) + " of the packets that it sends, and " +
               percent_lost(sum.in) + " of those sent to it";
    }
    if (fault.symptom == Symptom::datagrams) {
        return name + " passes no datagrams, but its reliable connections work";
    }
    return name + " reaches none of its peers, which reach each other: " + why_unreachable(sum);
}

}  // namespace

Strings nodes_of(const Network& network, const PortIds& ports) {
    return distinct(mapped(ports, [&](PortId port) { return network.node_of(port).name; }));
}

PortIds ends_of(const Pairs& pairs) {
    return distinct(joined(mapped(pairs, &Pair::a), mapped(pairs, &Pair::b)));
}

Finding finding_about(const Network& network, Code code, const PortIds& ports,
                      const std::string& message) {
    const Strings names = mapped(ports, [&](PortId port) { return network.info_of(port).name; });
    Finding finding{code, about_ports(distinct(names)), message, remedy_for(code)};
    if (nodes_of(network, ports).size() > 1) return finding;
    for (const PortId port : ports) {
        const PortDetail detail = network.detail_of(port);
        if (!detail.card.name.empty()) finding.cards.push_back(detail.card);
        if (detail.identity.empty()) continue;
        finding.message += "; " + network.info_of(port).name + " has the " + detail.identity;
    }
    return finding;
}

Finding finding_between(const Network& network, Code code, const PortIds& ports,
                        const std::string& message) {
    return without_blame(finding_about(network, code, ports, message), nodes_of(network, ports));
}

Finding between_pairs(const Network& network, Code code, const Pairs& pairs,
                      const std::string& what) {
    const auto end = [&](auto id) {
        return network.node_of(id).name + " " + network.info_of(id).name;
    };
    const Strings words =
        mapped(pairs, [&](auto& one) { return end(one.a) + " and " + end(one.b); });
    const std::string message = what + " between " + in_words(words) +
                                "; nothing shows whether a node or a switch is at fault, "
                                "so neither end is blamed";
    return finding_between(network, code, ends_of(pairs), message);
}

Finding fault_of(const Network& network, const PortFault& fault, View view) {
    return explained(network, {fault.port}, fault.symptom, view,
                     finding_about(network, code_of(fault.symptom), {fault.port},
                                   message_of(network, fault, view)));
}

Finding unexplained_of(const Network& network, const Pairs& pairs, View view) {
    static const std::map<Symptom, const char*> words = {
        {Symptom::cut, "RDMA traffic does not pass"},
        {Symptom::mtu, "small packets pass, but those of the full MTU do not,"},
        {Symptom::lossy, "over 5% of packets are lost"},
        {Symptom::datagrams, "reliable connections work, but no datagrams pass,"}};
    const Symptom symptom = pairs[0].symptom;
    return explained(network, ends_of(pairs), symptom, view,
                     between_pairs(network, code_of(symptom), pairs, words.at(symptom)));
}

Finding split_of(const Network& network, const Rail& rail, const std::vector<PortIds>& groups,
                 View view) {
    PortIds all, alone;
    Strings words;
    for (const PortIds& group : groups) {
        extend(all, group);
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
    return explained(network, all, Symptom::cut, view,
                     finding_between(network, Code::fabric_split, all, message));
}

void explain_swap(const Network& network, const std::map<PortId, PortId>& reached,
                  Finding& finding) {
    finding.cause = "a cable is in another rail's switch, or two cables are swapped";
    finding.remedy = by_administrator("cable each port to its own rail, as on the other nodes");
    PortIds ports;
    for (const auto& [port, peer] : reached) {
        if (network.info_of(port).name != network.info_of(peer).name) return;
        ports.push_back(port);
    }
    // UCX goes by routes and subnets.
    finding.cause =
        "the ports work by their names, but their order is swapped, and NCCL pairs "
        "ports by that: by PCI address, or else as `ibv_devices` lists them";
    finding.remedy = by_administrator("give each rail the same adapter as on the other nodes");
    soften_unless_shown(network, ports, Library::nccl, finding);
    if (!any(ports, [&](PortId port) { return network.info_of(port).used_by[0]; })) {
        finding.severity = Severity::note;
    }
}

}  // namespace ibp::fabric
