// NCCL and RCCL, from 2.18 to 2.30. The tests name the source line of each rule.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

using Addresses = std::vector<InterfaceAddress>;

// Those that NCCL would consider at all.
Addresses addresses_for_nccl(const JobReview& job) {
    const std::string family = job.settings.value("NCCL_SOCKET_FAMILY");
    return filtered(job.facts.addresses, [&](const InterfaceAddress& entry) {
        return !entry.address.empty() && entry.address != "::1" &&
               family != (contains(entry.address, ':') ? "AF_INET" : "AF_INET6");
    });
}

// A management controller's USB link often comes first, and leads to no other node.
void judge_nccl_own_interface(JobReview& job, const Assignment& variable) {
    const Addresses addresses = addresses_for_nccl(job);
    const Addresses running = filtered(addresses, &InterfaceAddress::running);
    // Empty if it would come down to docker or loopback.
    const std::string first = first_interface(running, "^docker,lo,virbr");
    const std::string before_2_28 = first_interface(addresses, "^docker,lo");
    const std::string better = best_interface(addresses);
    if (job.settings.has("NCCL_COMM_ID") || better.empty() || first != before_2_28) return;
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
    const auto picked = [&](const InterfaceAddress& entry) { return list.picks(entry.interface); };
    if (any(addresses, picked)) return;
    const std::string better = best_interface(addresses);
    job.warn(Code::env_no_such_interface, variable,
             "matches no interface with an address, so NCCL cannot start" +
                 (list.excludes ? "" : ": " + why_unusable(job.facts, list.items)),
             better.empty() ? back_to_default("") : Advice{"=" + better});
}

void judge_nccl_ports(JobReview& job) {
    const Assignment variable = job.settings["NCCL_IB_HCA"];
    DeviceList list{variable, nccl_devices(variable.value), "NCCL",
                    [](const JobPorts& ports) { return "=" + comma_separated(ports); }};
    list.takes_ports_without_gid = true;
    // Most jobs on most nodes do not use NCCL at all.
    if (job.settings.has_any("NCCL_") || job.asked_on_a_gpu_node) judge_device_list(job, list);

    const JobPorts used = job.used_under(list.selection);
    const JobPorts roce = filtered(used, &JobPort::has_roce_address);
    judge_gid_index(job, "NCCL_IB_GID_INDEX", roce, "-1");
    if (job.may_use(Library::nccl)) {
        judge_gid_search(job, "NCCL", wishes_of(Library::nccl, job.settings), roce);
    }
    judge_key_index(job, "NCCL_IB_PKEY", used);
}

// NCCL's own transport passes over EFA, and says so only at the level INFO.
void judge_efa_plugin(JobReview& job) {
    const Assignment plugin = job.settings["NCCL_NET_PLUGIN"];
    if (lower(plugin.value) == "none") {
        job.warn(Code::env_disables_rdma, plugin, "leaves NCCL without the plugin that EFA needs",
                 back_to_default("libnccl-net.so"));
    } else if (job.facts.lacks_net_plugin) {
        const std::string& folder = job.facts.unused_net_plugin;
        job.findings.push_back(
            {Code::env_disables_rdma, about_variable("LD_LIBRARY_PATH"),
             "NCCL cannot use EFA, since the loader finds no " +
                 (plugin.value.empty() ? "libnccl-net.so" : "plugin for " + describe(plugin)),
             folder.empty() ? by_user("install aws-ofi-nccl, and add its folder to LD_LIBRARY_PATH")
                            : by_user("add the plugin's folder to LD_LIBRARY_PATH, on every node",
                                      {"export LD_LIBRARY_PATH=" + shell_word(folder) +
                                       "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"})});
    }
}

// The plugins for SHARP and Spectrum-X read NCCL's own variables. Others need not.
bool plugin_replaces_verbs(const JobSettings& settings) {
    const std::string network = lower(settings.value("NCCL_NET"));
    if (!network.empty()) return !starts_with(network, "ib");
    const std::string plugin = lower(settings.value("NCCL_NET_PLUGIN"));
    return !one_of(plugin, {"", "none"}) && !holds(plugin, "sharp") && !holds(plugin, "spcx");
}

}  // namespace

void judge_nccl(JobReview& job) {
    judge_nccl_interface(job);

    const Assignment network = job.settings["NCCL_NET"];
    const Assignment disable = job.settings["NCCL_IB_DISABLE"];
    const bool efa = job.has_port(&JobPort::is_efa);
    const Advice own_network = back_to_default(efa ? "Libfabric" : "IB");
    if (lower(network.value) == "socket") {
        job.warn(Code::env_disables_rdma, network, "makes NCCL use sockets, not RDMA", own_network);
    } else if (efa && lower(network.value) == "ib") {
        job.warn(Code::env_disables_rdma, network, "stops NCCL, whose own transport cannot use EFA",
                 own_network);
    } else if (efa) {
        judge_efa_plugin(job);
    } else if (plugin_replaces_verbs(job.settings)) {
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
             value_or_default(better));
}

}  // namespace ibp
