// MPI: Open MPI 4 and 5, as far as the environment shows its parameters; MVAPICH2; and libfabric,
// with Intel MPI's way of choosing its provider.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

// An unknown name switches the TCP transport off. A subnet that matches nothing is only dropped.
void judge_tcp_interfaces(JobReview& job) {
    const Assignment variable = job.settings["OMPI_MCA_btl_tcp_if_include"];
    const Strings items = names_between(',', variable.value).items;
    if (items.empty() || job.facts.addresses.empty()) return;
    Strings unknown;
    bool matched = false;
    for (const std::string& item : items) {
        const auto holds = [&](const InterfaceAddress& entry) {
            const auto address = parse_gid(entry.address);
            return address && is_in_subnet(*address, item).value_or(false);
        };
        const bool found = has_address(job.facts, item) || any(job.facts.addresses, holds);
        const char first = lower(item)[0];
        if (!found && first >= 'a' && first <= 'z') unknown.push_back(item);
        matched = matched || found;
    }
    if (matched && unknown.empty()) return;
    job.warn(Code::env_no_such_interface, variable,
             unknown.empty()
                 ? "matches no address of this node"
                 : "switches Open MPI's TCP transport off: " + why_unusable(job.facts, unknown),
             value_or_default(best_interface(job.facts.addresses)));
}

// PSM2 looks for /sys/class/infiniband/hfi1_N, and rdma-core's udev rule can rename that.
bool is_lost_to_psm2(const JobPort& port) {
    return port.adapter->hardware.driver == "hfi1" && !starts_with(port.adapter->name, "hfi1_");
}

void judge_psm2_names(JobReview& job) {
    const JobPorts renamed = filtered(job.working_ports(), is_lost_to_psm2);
    if (renamed.empty() || job.settings.has("HFI_SYSFS_PATH")) return;
    Remedy remedy = by_administrator(
        "give it the kernel's name again, and keep that with NAME_KERNEL in a copy of "
        "60-rdma-persistent-naming.rules in /etc/udev/rules.d");
    // The driver numbers its cards in the order of the PCI bus, which udev's names follow.
    int unit = 0;
    for (const PortView& view : job.ports) {
        if (view.adapter->hardware.driver != "hfi1") continue;
        const std::string name = "hfi1_" + std::to_string(unit++);
        if (starts_with(view.adapter->name, "hfi1_")) continue;
        remedy.commands.push_back("rdma dev set " + shell_word(view.adapter->name) + " name " +
                                  name);
    }
    job.findings.push_back({Code::env_no_such_device, about_ports(names_of(renamed)),
                            "PSM2 finds only devices whose names start with hfi1_, and so not " +
                                ports_in_words(renamed),
                            remedy});
}

// The providers that are made for a port, best first.
Strings providers_made_for(const JobPort& port) {
    if (port.is_efa()) return {"efa"};
    if (port.is_made_as("hfi")) return {"psm2", "opx", "verbs"};
    // Intel MPI's mlx is UCX.
    if (port.is_made_as("mlx")) return {"verbs", "mlx", "ucx"};
    if (port.is_made_as("irdma") || port.is_made_as("ice")) return {"verbs", "psm3"};
    return {"verbs"};
}

// A provider of which we know nothing may be a vendor's own.
bool may_use_rdma(const JobReview& job, const std::string& provider) {
    const auto fits = [&](const JobPort& port) {
        return port.port->number == 0 ? starts_with(port.adapter->name, provider)
                                      : contains(providers_made_for(port), provider);
    };
    if (one_of(provider, {"efa", "psm2", "opx", "verbs"})) {
        return !job.has_port(&JobPort::works) || any(job.ports, fits);
    }
    if (provider == "cxi") return !job.facts.lacks_slingshot;
    return keep_characters(provider, "_-") == provider &&
           !one_of(provider,
                   {"", "tcp", "sockets", "udp", "net", "shm", "sm2", "ofi_rxm", "ofi_rxd"});
}

// "verbs;ofi_rxm" is verbs, with another provider on top.
std::string core_provider(const std::string& item) { return item.substr(0, item.find(';')); }

void judge_providers(JobReview& job, const Assignment& variable, const Selection& list) {
    const JobPorts ports = job.working_ports();
    const auto keeps_a_provider = [&](const JobPort& port) {
        return any(providers_made_for(port), [&](auto& name) { return list.picks(name); });
    };
    const auto usable = [&](auto& item) { return may_use_rdma(job, core_provider(item)); };
    if (list.excludes ? ports.empty() || any(ports, keeps_a_provider) : any(list.items, usable)) {
        return;
    }

    std::string better = ports.empty() ? "" : providers_made_for(ports[0])[0];
    if (any(ports, is_lost_to_psm2)) better = "verbs";
    job.warn(Code::env_disables_rdma, variable,
             "leaves libfabric no provider that uses RDMA on this node" + why_list_is_misread(list),
             value_or_default(better));
}

void judge_verbs_interface(JobReview& job) {
    const Assignment variable = job.settings["FI_VERBS_IFACE"];
    Selection list = names_between(',', variable.value);
    list.match = Selection::Match::prefix;
    const auto matches = [&](const InterfaceAddress& entry) {
        return !entry.address.empty() && entry.interface != "lo" && list.picks(entry.interface);
    };
    const JobPorts ports = job.working_ports();
    if (list.items.empty() || job.facts.addresses.empty() || ports.empty() || ports[0].is_efa() ||
        any(job.facts.addresses, matches)) {
        return;
    }
    const std::string& netdev = ports[0].port->netdev;
    const std::string better = netdev.empty() ? best_interface(job.facts.addresses) : netdev;
    const bool of_an_adapter =
        netdev.empty() ? starts_with(better, "ib") : has_address(job.facts, netdev);
    job.warn(
        Code::env_no_such_interface, variable,
        "matches no network interface with an address, so libfabric cannot connect over verbs: " +
            why_unusable(job.facts, list.items),
        of_an_adapter ? Advice{better} : back_to_default(""));
}

}  // namespace

void judge_open_mpi(JobReview& job) {
    const Assignment layer = job.settings["OMPI_MCA_pml"];
    const Assignment transports = job.settings["OMPI_MCA_btl"];
    const Selection pml = plain_list(layer.value);
    const Selection btl = plain_list(transports.value);
    const auto is_mellanox = [](const JobPort& port) { return port.is_made_as("mlx"); };
    const auto has_own_layer = [](auto& port) { return port.is_efa() || port.is_made_as("hfi"); };
    // Messages go through the btl transports only under ob1, which these adapters do not choose.
    const bool ucx = pml.picks("ucx") && job.has_port(is_mellanox);
    const bool cm = pml.picks("cm") && job.has_port(has_own_layer);
    if (!pml.picks("ob1") || ucx || cm) return;

    if (btl.picks("tcp")) judge_tcp_interfaces(job);

    constexpr std::array rdma{"openib", "ofi", "uct", "usnic", "ugni", "portals4"};
    const bool only_ob1 = !pml.picks("ucx") && !pml.picks("cm");
    if (only_ob1 && !any(rdma, [&](const char* name) { return btl.picks(name); })) {
        job.warn(Code::env_disables_rdma, layer,
                 "with " + describe(transports) + " leaves Open MPI no RDMA transport",
                 {job.has_port(has_own_layer) ? "cm" : "ucx"});
    }
    // Release 5 has no openib, so its list matters only to a job that asks for it.
    const Assignment devices = job.settings["OMPI_MCA_btl_openib_if_include"];
    if (!btl.excludes && contains(btl.items, "openib") && !devices.value.empty()) {
        judge_device_list(
            job, {devices, names_between(',', devices.value), "Open MPI", comma_separated});
    }
}

void judge_mvapich(JobReview& job) {
    const Assignment variable = job.settings["MV2_IBA_HCA"];
    if (variable.value.empty()) return;
    const auto spell = [](const JobPorts& ports) {
        Strings devices;
        for (const JobPort& port : ports) add_once(devices, port.adapter->name);
        return join(devices, ":");
    };
    const auto why_void = [](const std::string& item) {
        const bool as_for_others = contains(item, ',') || to_number(item);
        return as_for_others ? "it takes whole adapters, with colons between them" : "";
    };
    judge_device_list(job,
                      {variable, names_between(':', variable.value), "MVAPICH", spell, why_void});
}

void judge_libfabric(JobReview& job) {
    const bool direct = !job.settings.value("FI_PROVIDER").empty();
    const Assignment variable = job.settings[direct ? "FI_PROVIDER" : "I_MPI_OFI_PROVIDER"];
    const Selection list = plain_list(lower(variable.value));
    if (!list.items.empty()) judge_providers(job, variable, list);
    const bool shows_psm2 = list.items.empty()
                                ? job.asked || job.settings.value("OMPI_MCA_pml") == "cm"
                                : list.picks("psm2");
    if (shows_psm2) judge_psm2_names(job);
    const auto on_verbs = [](const std::string& item) { return core_provider(item) == "verbs"; };
    if (list.picks("verbs") || (!list.excludes && any(list.items, on_verbs))) {
        judge_verbs_interface(job);
    }
}

}  // namespace ibp
