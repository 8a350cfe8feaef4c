// Open MPI 4 and 5, as far as the environment shows its parameters.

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
            return is_in_subnet(entry, item).value_or(false);
        };
        const bool found = has_address(job.facts, item) || any(job.facts.addresses, holds);
        const char first = lower(item)[0];
        if (!found && first >= 'a' && first <= 'z') unknown.push_back(item);
        matched = matched || found;
    }
    if (matched && unknown.empty()) return;
    const std::string better = best_interface(job.facts.addresses);
    job.warn(Code::env_no_such_interface, variable,
             unknown.empty()
                 ? "matches no address of this node"
                 : "switches Open MPI's TCP transport off: " + why_unusable(job.facts, unknown),
             better.empty() ? back_to_default("") : Advice{better});
}

}  // namespace

void judge_open_mpi(JobReview& job) {
    const Assignment layer = job.settings["OMPI_MCA_pml"];
    const Assignment transports = job.settings["OMPI_MCA_btl"];
    const Selection pml = plain_list(layer.value);
    const Selection btl = plain_list(transports.value);
    const auto is_mellanox = [](const JobPort& port) { return port.is_made_as("mlx"); };
    const auto has_own_layer = [](const JobPort& port) {
        return port.is_efa() || port.is_made_as("hfi");
    };
    // Messages go through the btl transports only under ob1, which these adapters do not choose.
    const bool ucx = pml.picks("ucx", 0) && job.has_port(is_mellanox);
    const bool cm = pml.picks("cm", 0) && job.has_port(has_own_layer);
    if (!pml.picks("ob1", 0) || ucx || cm) return;

    if (btl.picks("tcp", 0)) judge_tcp_interfaces(job);

    constexpr std::array rdma{"openib", "ofi", "uct", "usnic", "ugni", "portals4"};
    const bool only_ob1 = !pml.picks("ucx", 0) && !pml.picks("cm", 0);
    if (only_ob1 && !any(rdma, [&](const char* name) { return btl.picks(name, 0); })) {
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

}  // namespace ibp
