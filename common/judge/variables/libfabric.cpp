// libfabric, and Intel MPI's way of choosing its provider.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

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
        return !job.has_port(std::mem_fn(&JobPort::works)) || any(job.ports, fits);
    }
    if (provider == "cxi") return !job.facts.lacks_slingshot;
    return keep_characters(provider, "_-") == provider &&
           !one_of(provider,
                   {"", "tcp", "sockets", "udp", "net", "shm", "sm2", "ofi_rxm", "ofi_rxd"});
}

// "verbs;ofi_rxm" is verbs, with another provider on top.
std::string core_provider(const std::string& item) { return item.substr(0, item.find(';')); }

void judge_providers(JobReview& job, const Assignment& variable, const Selection& list) {
    const JobPorts ports = job.used_under(plain_list(""));
    const auto keeps_a_provider = [&](const JobPort& port) {
        return any(providers_made_for(port),
                   [&](const std::string& name) { return list.picks(name, 0); });
    };
    const auto usable = [&](const std::string& item) {
        return may_use_rdma(job, core_provider(item));
    };
    if (list.excludes ? ports.empty() || any(ports, keeps_a_provider) : any(list.items, usable)) {
        return;
    }

    const std::string better = ports.empty() ? "" : providers_made_for(ports[0])[0];
    job.warn(Code::env_disables_rdma, variable,
             "leaves libfabric no provider that uses RDMA on this node" + why_list_is_misread(list),
             better.empty() ? back_to_default("") : Advice{better});
}

void judge_verbs_interface(JobReview& job) {
    const Assignment variable = job.settings["FI_VERBS_IFACE"];
    Selection list = names_between(',', variable.value);
    list.match = Selection::Match::prefix;
    const auto matches = [&](const InterfaceAddress& entry) {
        return !entry.address.empty() && entry.interface != "lo" && list.picks(entry.interface, 0);
    };
    const JobPorts ports = job.used_under(plain_list(""));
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

void judge_libfabric(JobReview& job) {
    const bool direct = !job.settings.value("FI_PROVIDER").empty();
    const Assignment variable = job.settings[direct ? "FI_PROVIDER" : "I_MPI_OFI_PROVIDER"];
    const Selection list = plain_list(lower(variable.value));
    if (!list.items.empty()) judge_providers(job, variable, list);
    const auto on_verbs = [](const std::string& item) { return core_provider(item) == "verbs"; };
    if (list.picks("verbs", 0) || (!list.excludes && any(list.items, on_verbs))) {
        judge_verbs_interface(job);
    }
}

}  // namespace ibp
