// Variables with which NCCL or UCX would not use RDMA.

#include "judge/rules.h"
#include "judge/selection.h"

namespace ibp {
namespace {

bool picks_a_port(const Evidence& evidence, const Selection& selection, bool exact) {
    // Nothing is known of a skipped device's ports, so it gets the benefit of the doubt.
    return selection.names.empty() ||
           any(evidence.census.ports,
               [&](const PortView& view) {
                   return view.port->active() &&
                          selection.picks(view.adapter->name, view.port->number, exact);
               }) ||
           any(evidence.survey.adapters, [&](const Adapter& adapter) {
               return adapter.ports.empty() && selection.picks(adapter.name, 0, exact);
           });
}

bool allows_rdma_transport(const Selection& selection) {
    const Strings& names = selection.names;
    if (selection.excludes) {
        return !contains(names, "ib") &&
               !(contains(names, "rc") && contains(names, "ud") && contains(names, "dc"));
    }
    return any(names, [](std::string_view name) {
        name.remove_prefix(starts_with(name, "\\") ? 1 : 0);
        return one_of(name.substr(0, name.find_first_of("_:")),
                      {"all", "ib", "rc", "ud", "dc", "srd", "gga"});
    });
}

// What the variable does, if that is to keep the job off RDMA.
std::string harm_of(const Evidence& evidence, const std::string& name, const std::string& value) {
    const Selection selection(value);
    const bool has_ports =
        any(evidence.census.ports, [](const PortView& view) { return view.port->active(); });
    if (name == "NCCL_IB_DISABLE" && to_number(trim(value)).value_or(0) != 0) {
        return "turns NCCL's RDMA off";
    }
    if (name == "NCCL_NET" && lower(value) == "socket") return "makes NCCL use sockets, not RDMA";
    if (name == "UCX_TLS" && !allows_rdma_transport(Selection(lower(value)))) {
        return "leaves UCX no RDMA transport";
    }
    if (name == "NCCL_IB_HCA" && has_ports && !picks_a_port(evidence, selection, selection.exact)) {
        return "leaves NCCL no active RDMA port";
    }
    if (name == "UCX_NET_DEVICES" && has_ports && !contains(selection.names, "all") &&
        !picks_a_port(evidence, selection, true)) {
        return "leaves UCX no active RDMA port";
    }
    return "";
}

}  // namespace

void judge_environment(const Evidence& evidence, Findings& findings) {
    for (const auto& [name, value] : evidence.facts.environment) {
        const std::string harm = harm_of(evidence, name, value);
        if (harm.empty()) continue;
        findings.push_back(
            {Code::env_disables_rdma,
             {Subject::variable, {name}},
             name + "=" + excerpt(value) + " " + harm,
             by_user("unless that is meant, correct it or unset it", {"unset " + name})});
    }
}

}  // namespace ibp
