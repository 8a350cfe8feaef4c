#include "fabric/rank.h"
#include "model/libraries.h"

namespace ibp::fabric {

void offer_ports(const Judgement& judgement, const JobSettings& variables, NodeInfo& node,
                 bool has_gpu) {
    if (!judgement.census || verdict_of(judgement.findings) != Verdict::pass) return;
    const std::vector<Library> shown = libraries_shown(variables, has_gpu);
    const bool nccl = contains(shown, Library::nccl);
    const bool ucx = contains(shown, Library::ucx);
    node.shows = {nccl, ucx};
    node.crosses_rails =
        nccl && variables.number("NCCL_CROSS_NIC").value_or(Forced{2, ""}).value != 0;

    const PortViews usable = judgement.census->where(&PortView::serves);
    const auto selected = [&](const PortView& view) { return job_selects(variables, view); };
    // A list that keeps one library off RDMA leaves every port to the other.
    const bool all = !any(usable, selected) && (variables.value("NCCL_IB_HCA").empty() ||
                                                variables.value("UCX_NET_DEVICES").empty());
    const auto offered = [&](const PortView& view) { return all || selected(view); };
    const bool has_rails =
        any(usable, [&](auto& view) { return offered(view) && !view.front_end; });
    const bool has_address =
        any(usable, [&](auto& view) { return offered(view) && !view.port->lacks_address; });
    for (const PortView& view : usable) {
        if (!offered(view)) node.left_out.push_back(view.name());
        if (!offered(view) || node.ports.size() == max_tested_ports) continue;
        PortInfo& port = node.ports.emplace_back();
        port.name = view.name();
        port.link_layer = view.port->link_layer;
        port.rate = static_cast<std::uint32_t>(view.port->rate);
        // Jobs on Omni-Path and True Scale use PSM, not verbs.
        port.unproven = one_of(view.adapter->hardware.driver, {"hfi1", "hfi2", "ib_qib"});
        port.front_end = view.front_end && has_rails;
        // Where no port has one, both libraries use link-local addresses.
        if (view.port->lacks_address && has_address) port.untested = "it has no IP address";
        const bool by_nccl = library_selects(Library::nccl, variables, view);
        const bool by_ucx = library_selects(Library::ucx, variables, view);
        port.used_by = {by_nccl && (nccl || !ucx), by_ucx && (ucx || !nccl)};
        if (!contains(port.used_by, true)) port.used_by = {by_nccl, !by_nccl};
    }
}

}  // namespace ibp::fabric
