// NCCL and RCCL, from 2.18 to 2.30. The tests name the source line of each rule.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

using Addresses = std::vector<InterfaceAddress>;

// Those that NCCL would consider at all.
Addresses addresses_for_nccl(const JobReview& job) {
    const std::string family = job.settings.value("NCCL_SOCKET_FAMILY");
    Addresses usable;
    for (const InterfaceAddress& entry : job.facts.addresses) {
        if (entry.address.empty() || entry.address == "::1") continue;
        if (family != (is_ipv6(entry) ? "AF_INET" : "AF_INET6")) usable.push_back(entry);
    }
    return usable;
}

// Empty if it would come down to docker or loopback.
std::string nccl_first_choice(const Addresses& addresses, bool from_2_28) {
    for (const char* list : {"ib", from_2_28 ? "^docker,lo,virbr" : "^docker,lo"}) {
        for (const InterfaceAddress& entry : addresses) {
            if ((entry.running || !from_2_28) && nccl_interfaces(list).picks(entry.interface, 0)) {
                return entry.interface;
            }
        }
    }
    return "";
}

// A management controller's USB link often comes first, and leads to no other node.
void judge_nccl_own_interface(JobReview& job, const Assignment& variable) {
    const Addresses addresses = addresses_for_nccl(job);
    const std::string first = nccl_first_choice(addresses, true);
    const std::string better = best_interface(addresses);
    if (job.settings.has("NCCL_COMM_ID") || better.empty() ||
        first != nccl_first_choice(addresses, false)) {
        return;
    }
    std::string link_local;
    for (const InterfaceAddress& entry : addresses) {
        if (entry.interface != first) continue;
        if (is_routable(entry.address)) return;
        if (starts_with(entry.address, "169.254.")) link_local = entry.address;
    }
    if (link_local.empty()) return;
    job.warn(
        Code::env_no_such_interface, variable,
        "lets NCCL start over " + first + ", whose only address is the link-local " + link_local,
        {"=" + better});
}

void judge_nccl_interface(JobReview& job) {
    const Assignment variable = job.settings["NCCL_SOCKET_IFNAME"];
    if (job.facts.addresses.empty()) return;
    if (variable.value.size() < 2) {
        if (job.asked_on_a_gpu_node) judge_nccl_own_interface(job, variable);
        return;
    }
    const Selection list = nccl_interfaces(variable.value);
    const Addresses addresses = addresses_for_nccl(job);
    if (any(addresses,
            [&](const InterfaceAddress& entry) { return list.picks(entry.interface, 0); })) {
        return;
    }
    const std::string better = best_interface(addresses);
    job.warn(Code::env_no_such_interface, variable,
             "matches no interface with an address, so NCCL cannot start" +
                 (list.excludes ? "" : ": " + why_unusable(job.facts, list.items)),
             better.empty() ? back_to_default("") : Advice{"=" + better});
}

// Where no address is in the range or of the family, NCCL settles for GID 0.
void judge_nccl_address_search(JobReview& job, const JobPorts& roce) {
    const auto has_better = [](const JobPort& port) { return port.port->address_gid > 0; };
    if (job.settings.number("NCCL_IB_GID_INDEX") || job.facts.addresses.empty() ||
        !any(roce, has_better)) {
        return;
    }
    const bool six = job.settings.value("NCCL_IB_ADDR_FAMILY") == "AF_INET6";
    const std::string range = job.settings.value("NCCL_IB_ADDR_RANGE");
    const auto of_the_family = [&](const InterfaceAddress& entry) {
        return is_routable(entry.address) && is_ipv6(entry) == six;
    };
    const auto in_the_range = [&](const InterfaceAddress& entry) {
        return contains(range, ':') != six || is_in_subnet(entry, range).value_or(true);
    };
    const std::string harm = "fits no address of this node, so NCCL settles for GID 0";
    if (six && !any(job.facts.addresses, of_the_family)) {
        job.warn(Code::env_bad_gid, job.settings["NCCL_IB_ADDR_FAMILY"], harm,
                 back_to_default("AF_INET"));
    } else if (!any(job.facts.addresses, in_the_range)) {
        job.warn(Code::env_bad_gid, job.settings["NCCL_IB_ADDR_RANGE"], harm, back_to_default(""));
    }
}

void judge_nccl_ports(JobReview& job) {
    const Assignment variable = job.settings["NCCL_IB_HCA"];
    DeviceList list{variable, nccl_devices(variable.value), "NCCL",
                    [](const JobPorts& ports) { return "=" + comma_separated(ports); }};
    list.takes_ports_without_gid = true;
    // Most jobs on most nodes do not use NCCL at all.
    if (job.settings.has_any("NCCL_") || job.asked_on_a_gpu_node) judge_device_list(job, list);

    const JobPorts used = job.used_under(list.selection);
    const JobPorts roce =
        ports_where(used, [](const JobPort& port) { return port.port->address_gid >= 0; });
    judge_gid_index(job, "NCCL_IB_GID_INDEX", roce, "-1");
    judge_nccl_address_search(job, roce);
    judge_key_index(job, "NCCL_IB_PKEY", used);
}

// The plugins for SHARP and Spectrum-X read NCCL's own variables. Others need not.
bool plugin_replaces_verbs(const JobSettings& settings) {
    const std::string network = lower(settings.value("NCCL_NET"));
    if (!network.empty()) return !starts_with(network, "ib");
    const std::string plugin = lower(settings.value("NCCL_NET_PLUGIN"));
    return !one_of(plugin, {"", "none"}) && plugin.find("sharp") == std::string::npos &&
           plugin.find("spcx") == std::string::npos;
}

}  // namespace

void judge_nccl(JobReview& job) {
    judge_nccl_interface(job);

    const Assignment network = job.settings["NCCL_NET"];
    const Assignment disable = job.settings["NCCL_IB_DISABLE"];
    const bool efa = job.has_port(std::mem_fn(&JobPort::is_efa));
    const Advice own_network = efa ? Advice{"Libfabric"} : Advice{"IB"};
    if (lower(network.value) == "socket") {
        job.warn(Code::env_disables_rdma, network, "makes NCCL use sockets, not RDMA",
                 back_to_default(own_network.value));
    } else if (efa && lower(network.value) == "ib") {
        job.warn(Code::env_disables_rdma, network, "stops NCCL, whose own transport cannot use EFA",
                 back_to_default(own_network.value));
    } else if (efa || plugin_replaces_verbs(job.settings)) {
        return;
    } else if (std::strtol(disable.value.c_str(), nullptr, 0) != 0) {
        job.warn(Code::env_disables_rdma, disable, "turns NCCL's RDMA off", back_to_default("0"));
    } else {
        judge_nccl_ports(job);
    }
}

// Gloo, which PyTorch uses beside NCCL.
void judge_gloo(JobReview& job) {
    const Assignment variable = job.settings["GLOO_SOCKET_IFNAME"];
    if (variable.value.size() < 2 || job.facts.addresses.empty()) return;
    Strings usable;
    Strings unusable;
    for (const std::string& name : names_between(',', variable.value).items) {
        (has_address(job.facts, name) ? usable : unusable).push_back(name);
    }
    if (unusable.empty()) return;
    const std::string better =
        usable.empty() ? best_interface(job.facts.addresses) : join(usable, ",");
    job.warn(Code::env_no_such_interface, variable,
             "stops Gloo, which needs whole names that all have an address: " +
                 why_unusable(job.facts, unusable),
             better.empty() ? back_to_default("") : Advice{better});
}

}  // namespace ibp
