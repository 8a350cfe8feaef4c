#include "fabric/job.h"

#include "judge/variables/selection.h"

namespace ibp::fabric {
namespace {

std::optional<Forced> first_number(const JobSettings& variables, const Strings& names) {
    for (const std::string& name : names) {
        if (auto forced = variables.number(name)) return forced;
    }
    return std::nullopt;
}

bool job_selects(const JobSettings& variables, const PortView& view) {
    const std::string for_nccl = variables.value("NCCL_IB_HCA");
    const std::string for_ucx = variables.value("UCX_NET_DEVICES");
    // NCCL reaches EFA through a plugin, which does not read its list.
    const bool nccl_chooses = !for_nccl.empty() && view.port->link_layer != "Unknown";
    if (!nccl_chooses && for_ucx.empty()) return true;
    const std::string& device = view.adapter->name;
    return (nccl_chooses && nccl_devices(for_nccl).picks(device, view.port->number)) ||
           (!for_ucx.empty() && ucx_devices(for_ucx).picks(device, view.port->number));
}

}  // namespace

void offer_ports(const Judgement& judgement, const JobSettings& variables, NodeInfo& node) {
    if (!judgement.census || verdict_of(judgement.findings) != Verdict::pass) return;
    const PortViews usable =
        judgement.census->where([](const PortView& view) { return view.counts && view.usable(); });
    const auto selected = [&](const PortView& view) { return job_selects(variables, view); };
    // A list that keeps one library off RDMA leaves every port to the other.
    const bool all = !any(usable, selected) && (variables.value("NCCL_IB_HCA").empty() ||
                                                variables.value("UCX_NET_DEVICES").empty());
    for (const PortView& view : usable) {
        if (!all && !selected(view)) {
            node.left_out.push_back(view.name());
        } else if (node.ports.size() < max_tested_ports) {
            PortInfo& port = node.ports.emplace_back();
            port.name = view.name();
            port.link_layer = view.port->link_layer;
            port.rate = static_cast<std::uint32_t>(view.port->rate);
            // Jobs on Omni-Path and True Scale use PSM, not verbs.
            port.unproven = one_of(view.adapter->hardware.driver, {"hfi1", "hfi2", "ib_qib"});
        }
    }
}

AddressWishes wishes_of_job(const JobSettings& variables) {
    const auto number = [&](const Strings& names) {
        return first_number(variables, names).value_or(Forced()).value;
    };
    AddressWishes wishes;
    wishes.roce_gid_index = first_number(variables, {"NCCL_IB_GID_INDEX", "UCX_IB_GID_INDEX"});
    wishes.infiniband_gid_index = first_number(variables, {"UCX_IB_GID_INDEX"});
    wishes.key_index = first_number(variables, {"NCCL_IB_PKEY"});
    wishes.key = first_number(variables, {"UCX_IB_PKEY"});
    if (wishes.key) wishes.key->value &= partition_mask;
    wishes.service_level = static_cast<std::uint8_t>(number({"NCCL_IB_SL", "UCX_IB_SL"}) & 0xf);
    wishes.traffic_class =
        static_cast<std::uint8_t>(number({"NCCL_IB_TC", "UCX_IB_TRAFFIC_CLASS"}));
    wishes.ipv6 = variables.value("NCCL_IB_ADDR_FAMILY") == "AF_INET6";
    if (number({"NCCL_IB_ROCE_VERSION_NUM"}) == 1) wishes.roce_version = 1;
    wishes.range = variables.value("NCCL_IB_ADDR_RANGE");
    return wishes;
}

}  // namespace ibp::fabric
