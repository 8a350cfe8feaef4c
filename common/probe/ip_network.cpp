#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <bitset>

#include "os/fd.h"
#include "os/files.h"
#include "probe/job/job_facts.h"
#include "probe/probe.h"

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
        const Strings fields = fields_of(line);
        if (fields.size() == 10 && fields[1] == "00" && fields[9] != "lo") {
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
    const std::string hosts = "\n" + read_file(tree.locate("/etc/hosts"), 4 << 20).text;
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

// As `ip route get TO from FROM`. The index of the interface, or 0 if the kernel does not say.
unsigned interface_of_route(std::uint32_t from, std::uint32_t to) {
    struct Attribute {
        rtattr header;
        std::uint32_t value;
    };
    struct {
        nlmsghdr header;
        rtmsg route;
        Attribute from, to;
    } request{{sizeof(request), RTM_GETROUTE, NLM_F_REQUEST, 0, 0},
              {AF_INET, 32, 32, 0, 0, 0, 0, 0, 0},
              {{sizeof(Attribute), RTA_SRC}, from},
              {{sizeof(Attribute), RTA_DST}, to}};
    struct {
        nlmsghdr header;
        rtmsg route;
        std::array<Attribute, 64> attributes;
    } reply{};
    const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
    if (write(kernel.get(), &request, sizeof(request)) < 0 ||
        read(kernel.get(), &reply, sizeof(reply)) < 0 || reply.header.nlmsg_type != RTM_NEWROUTE) {
        return 0;
    }
    // The interface follows the table and the two addresses, which all have this size.
    for (const Attribute& attribute : reply.attributes) {
        if (attribute.header.rta_len != sizeof(Attribute)) break;
        if (attribute.header.rta_type == RTA_OIF) return attribute.value;
    }
    return 0;
}

// An address of the subnet that is not this node's.
std::uint32_t some_peer(const std::string& subnet, const std::vector<InterfaceAddress>& all) {
    std::uint32_t peer = inet_addr(split(subnet, '/')[0].c_str());
    const auto has_it = [&](const InterfaceAddress& own) {
        return inet_addr(own.address.c_str()) == peer;
    };
    do {
        peer = htonl(ntohl(peer) + 1);
    } while (any(all, has_it));
    return peer;
}

bool lacks_source_route(const SubnetMember& member, const std::vector<InterfaceAddress>& all) {
    return any(all, [&](const InterfaceAddress& entry) {
        const Gid gid = parse_gid(entry.address).value_or(Gid());
        if (entry.interface != member.interface || is_in_subnet(gid, member.subnet) != true) {
            return false;
        }
        const unsigned index =
            interface_of_route(inet_addr(entry.address.c_str()), some_peer(member.subnet, all));
        return index != 0 && index != if_nametoindex(member.interface.c_str());
    });
}

SubnetMember read_member(const Tree& tree, const std::string& interface,
                         const std::string& subnet) {
    const auto setting = [&](const char* name) {
        const auto of = [&](const std::string& which) {
            return to_number<std::uint8_t>(tree.value("/proc/sys/net/ipv4/conf/" + which + name));
        };
        const auto own = of(interface);
        return own ? int{std::max(*own, of("all").value_or(0))} : -1;
    };
    return {interface,
            subnet,
            setting("/arp_ignore"),
            setting("/arp_announce"),
            setting("/arp_filter"),
            setting("/rp_filter")};
}

}  // namespace

IpNetwork read_ip_network(const Tree& tree) {
    IpNetwork network;
    for (const auto& [subnet, interfaces] : read_ipv4_routes(tree, network)) {
        for (const std::string& interface : interfaces) {
            if (interfaces.size() < 2 || network.shared.size() == max_shared_interfaces) break;
            network.shared.push_back(read_member(tree, interface, subnet));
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
