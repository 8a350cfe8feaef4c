// How a node's RoCE ports are set up in IP: bonds, and subnets that several ports share.

#include "judge/rules.h"

namespace ibp {
namespace {

void judge_bond(const PortView& view, Findings& findings) {
    const Strings& dead = view.port->dead_members;
    if (dead.empty()) return;
    const Remedy remedy =
        by_administrator("bring the member up; if it is up, check its cable and its switch port",
                         mapped(dead, command_to_bring_up));
    findings.push_back(note_unless(
        view.counts, {Code::bond_degraded, subject_of({view}),
                      view.name() + " is on " + view.port->netdev + ", a bond of " +
                          std::to_string(view.port->bond_size) + " in which " + in_words(dead) +
                          (dead.size() == 1 ? " is down" : " are down"),
                      remedy}));
}

struct Sharer {
    std::string port;
    std::string address;
    SubnetMember member;
};

// One for each interface of a subnet that carries a port's address.
std::vector<Sharer> find_sharers(const Evidence& evidence) {
    std::vector<Sharer> sharers;
    for (const SubnetMember& member : evidence.survey.network.shared) {
        for (const PortView& view : evidence.census.ports) {
            const RoceGid* gid = find_where(view.port->gids, [&](const RoceGid& entry) {
                return member.has(entry.interface, entry.address);
            });
            if (gid == nullptr || !view.counts || !view.in_reach()) continue;
            sharers.push_back({view.name(), gid->address, member});
            break;
        }
    }
    return sharers;
}

// Empty if peers learn this interface's MAC for its own address and for no other. The kernel routes
// RDMA out of the GID's own interface, so only ARP depends on a source route.
std::string fault_of_arp(const SubnetMember& member, bool source_routed) {
    const bool ignores = member.arp_ignore == 1 || member.arp_ignore == 2;
    if (member.arp_ignore < 0 || (source_routed && (ignores || member.arp_filter > 0))) return "";
    if (member.arp_filter > 0 || (ignores && member.rp_filter == 1)) {
        return "without a source route for each port, arp_filter and rp_filter let only one of "
               "them answer ARP";
    }
    if (!ignores) {
        return "with arp_ignore=" + std::to_string(member.arp_ignore) +
               ", each of them answers ARP for the others' addresses";
    }
    return member.arp_announce == 2 ? ""
                                    : "without arp_announce=2 or a source route for each port, one "
                                      "of them announces the others' addresses";
}

// `table` is the next routing table to use.
Remedy separate(const std::vector<Sharer>& group, int& table) {
    Remedy remedy = by_administrator(
        "give each port a subnet of its own; or run these on every node of the subnet, the last "
        "one once more when all are done, and add them to the network's configuration");
    const std::string subnet = shell_word(group[0].member.subnet);
    for (const Sharer& sharer : group) {
        // With slashes, since a VLAN's name has a dot.
        const std::string key = shell_word("net/ipv4/conf/" + sharer.member.interface + "/arp_");
        const std::string tail = shell_word(sharer.address) + " table " + std::to_string(table++);
        extend(remedy.commands, {"sysctl -w " + key + "ignore=1 " + key + "announce=2",
                                 "ip route replace " + subnet + " dev " +
                                     shell_word(sharer.member.interface) + " src " + tail,
                                 "ip rule add from " + tail});
    }
    remedy.commands.push_back("ip neigh flush to " + subnet);
    return remedy;
}

}  // namespace

void judge_network(const Evidence& evidence, Findings& findings) {
    for (const PortView& view : evidence.census.ports) judge_bond(view, findings);

    int table = 4791;  // RoCE's UDP port, and far from the numbers that sites use
    const auto subnet_of = [](const Sharer& sharer) { return sharer.member.subnet; };
    for (const auto& group : group_by(find_sharers(evidence), subnet_of)) {
        const bool source_routed =
            !any(group, [](const Sharer& sharer) { return sharer.member.lacks_source_route; });
        Strings ports;
        std::string cause;
        for (const Sharer& sharer : group) {
            add_once(ports, sharer.port);
            if (cause.empty()) cause = fault_of_arp(sharer.member, source_routed);
        }
        if (ports.size() < 2 || cause.empty()) continue;
        findings.push_back({Code::roce_shared_subnet, about_ports(ports),
                            in_words(ports) + " share the subnet " + subnet_of(group[0]) +
                                ", and what is sent to one can arrive at another and be lost",
                            separate(group, table), cause});
    }
}

}  // namespace ibp
