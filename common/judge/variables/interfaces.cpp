// The node's network interfaces, as the rules of several libraries look at them.

#include "judge/variables/environment.h"
#include "model/address.h"

namespace ibp {

bool is_ipv6(const InterfaceAddress& entry) { return contains(entry.address, ':'); }

bool is_routable(const InterfaceAddress& entry) {
    constexpr std::array local{"127.", "169.254.", "fe80:", "::1"};
    return !entry.address.empty() &&
           !any(local, [&](const char* start) { return starts_with(entry.address, start); });
}

std::optional<bool> is_in_subnet(const InterfaceAddress& entry, const std::string& subnet) {
    const auto address = parse_gid(entry.address);
    const auto inside = is_in_subnet(address.value_or(Gid()), subnet);
    return inside && !address ? false : inside;
}

bool has_address(const JobFacts& facts, const std::string& interface) {
    return any(facts.addresses, [&](const InterfaceAddress& entry) {
        return entry.interface == interface && !entry.address.empty();
    });
}

std::string best_interface(const std::vector<InterfaceAddress>& addresses) {
    for (const char* list : {"ib", "^lo,docker,virbr,br-,veth,cni,flannel,usb"}) {
        const Selection preferred = nccl_interfaces(list);
        for (const InterfaceAddress& entry : addresses) {
            if (entry.running && is_routable(entry) && preferred.picks(entry.interface, 0)) {
                return entry.interface;
            }
        }
    }
    return "";
}

std::string why_unusable(const JobFacts& facts, const Strings& interfaces) {
    Strings reasons;
    for (const std::string& name : interfaces) {
        const bool exists = any(facts.addresses, [&](const InterfaceAddress& entry) {
            return entry.interface == name;
        });
        if (!exists) {
            reasons.push_back("there is no interface `" + excerpt(name) + "`");
        } else {
            reasons.push_back(name + (has_address(facts, name) ? " has no suitable address"
                                                               : " has no IP address"));
        }
    }
    return reasons_in_words(reasons);
}

}  // namespace ibp
