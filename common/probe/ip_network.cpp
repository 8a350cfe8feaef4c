#include <arpa/inet.h>
#include <net/if.h>

#include <bitset>

#include "probe/job/job_facts.h"
#include "probe/probe.h"
#include "probe/verbs/endpoint.h"

namespace ibp {
namespace {

constexpr std::size_t max_shared_interfaces = 256;

std::uint32_t from_hexadecimal(const std::string& text) {
    return to_number<std::uint32_t>(text, 16).value_or(0);
}

// The interfaces of each subnet that needs no gateway. The main table lists the routes to one
// destination best first, and none of those in a VRF, whose interfaces do not answer for others.
std::map<std::string, Strings> read_ipv4_routes(const Tree& tree, IpNetwork& network) {
    std::map<std::string, Strings> subnets;
    for (const std::string& line : tree.lines("/proc/net/route")) {
        const Strings fields = fields_of(line);
        if (fields.size() < 8 || fields[0] == "Iface") continue;
        const std::size_t bits = std::bitset<32>(from_hexadecimal(fields[7])).count();
        // A route that drops its packets has no interface.
        if (fields[0] == "*") continue;
        if (bits == 0 && network.default_interface.empty()) network.default_interface = fields[0];
        const in_addr start{from_hexadecimal(fields[1])};
        std::array<char, INET_ADDRSTRLEN> text{};
        inet_ntop(AF_INET, &start, text.data(), text.size());
        if (bits > 0 && from_hexadecimal(fields[2]) == 0 && is_routable(text.data())) {
            add_once(subnets[text.data() + ("/" + std::to_string(bits))], fields[0]);
        }
    }
    return subnets;
}

// This file mixes all tables, and routers advertise defaults on rails too. So only a route that
// has no equal tells which port is the front end.
std::string find_ipv6_default(const Tree& tree) {
    std::map<std::uint32_t, Strings> by_metric;
    for (const std::string& line : tree.lines("/proc/net/ipv6_route")) {
        // A default route's prefix has the length 0. Most lines are others', and are not split.
        const Strings fields = between(line, " ", ' ') == "00" ? fields_of(line) : Strings();
        if (fields.size() == 10 && fields[9] != "lo") {
            add_once(by_metric[from_hexadecimal(fields[5])], fields[9]);
        }
    }
    const Strings best = by_metric.empty() ? Strings() : by_metric.begin()->second;
    return best.size() == 1 ? best[0] : "";
}

Strings find_own_addresses(const Tree& tree) {
    const std::string whole_name = tree.value("/proc/sys/kernel/hostname");
    const std::string name = split(whole_name, '.')[0];
    if (name.empty()) return {};
    const std::string hosts = "\n" + tree.text("/etc/hosts");
    Strings addresses;
    // It may have a line for each of ten thousand nodes, so only those with the name are split.
    for (std::size_t at = 0; (at = hosts.find(name, at)) != std::string::npos;) {
        at += name.size();
        if (contains(decimal_digits, hosts[at])) continue;
        const std::size_t start = hosts.rfind('\n', at - 1) + 1;
        at = hosts.find('\n', at);
        const Strings fields = fields_of(split(hosts.substr(start, at - start), '#')[0]);
        const bool named = contains(fields, name) || contains(fields, whole_name);
        const auto gid = named ? parse_gid(fields[0]) : std::nullopt;
        if (gid && addresses.size() < max_roce_gids) add_once(addresses, to_text(*gid));
    }
    return addresses;
}

// An address of the subnet that is not this node's.
Gid some_peer(const std::string& subnet, const std::vector<InterfaceAddress>& all) {
    Gid peer = parse_gid(split(subnet, '/')[0]).value_or(Gid());
    do {
        if (++peer[15] == 0) ++peer[14];
    } while (any(all, [&](auto& own) { return parse_gid(own.address) == peer; }));
    return peer;
}

bool lacks_source_route(const SubnetMember& member, const std::vector<InterfaceAddress>& all) {
    return any(all, [&](const InterfaceAddress& entry) {
        if (!member.has(entry.interface, entry.address)) return false;
        const Gid gid = parse_gid(entry.address).value_or(Gid());
        const int index = look_up_route(gid, some_peer(member.subnet, all));
        return index > 0 && index != static_cast<int>(if_nametoindex(member.interface.c_str()));
    });
}

SubnetMember with_arp_settings(const Tree& tree, SubnetMember member) {
    const auto setting = [&](const char* name) {
        const auto of = [&](const std::string& which) {
            return to_number<std::uint8_t>(tree.value("/proc/sys/net/ipv4/conf/" + which + name));
        };
        const auto own = of(member.interface);
        return own ? int{std::max(*own, of("all").value_or(0))} : -1;
    };
    member.arp_ignore = setting("/arp_ignore");
    member.arp_announce = setting("/arp_announce");
    member.arp_filter = setting("/arp_filter");
    member.rp_filter = setting("/rp_filter");
    return member;
}

}  // namespace

IpNetwork read_ip_network(const Tree& tree) {
    IpNetwork network;
    for (const auto& [subnet, interfaces] : read_ipv4_routes(tree, network)) {
        for (const std::string& interface : interfaces) {
            if (interfaces.size() < 2 || network.shared.size() == max_shared_interfaces) break;
            network.shared.push_back(with_arp_settings(tree, {interface, subnet}));
        }
    }
    if (tree.live() && !network.shared.empty()) {
        const std::vector<InterfaceAddress> addresses = list_addresses();
        for (SubnetMember& member : network.shared) {
            member.lacks_source_route = lacks_source_route(member, addresses);
        }
    }
    if (network.default_interface.empty()) network.default_interface = find_ipv6_default(tree);
    network.own_addresses = find_own_addresses(tree);
    return network;
}

}  // namespace ibp
