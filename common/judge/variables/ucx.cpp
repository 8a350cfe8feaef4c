// UCX, from 1.13 to 1.22. tests/lab/settings.bats holds these rules against both.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

// Each RDMA transport, with the names in UCX_TLS that stand for it.
struct UcxTransport {
    enum class Needs { any_adapter, connections, mlx5, efa };

    std::string name;
    Strings aliases;
    Needs needs;

    bool runs_on(const JobPort& port) const {
        if (needs == Needs::mlx5) return port.may_be_mlx5();
        return needs == Needs::any_adapter || (needs == Needs::efa) == port.is_efa();
    }
    bool is_allowed_by(const Selection& list) const {
        return list.excludes != any(list.items, [&](const std::string& item) {
                   return one_of(item, {name, "\\" + name, "ib"}) || contains(aliases, item);
               });
    }
};

const std::vector<UcxTransport>& ucx_transports() {
    using Needs = UcxTransport::Needs;
    static const std::vector<UcxTransport> table{
        {"rc_verbs", {"rc", "rc_v"}, Needs::connections},
        {"ud_verbs", {"ud", "ud_v"}, Needs::any_adapter},
        {"rc_mlx5", {"rc", "rc_x"}, Needs::mlx5},
        {"ud_mlx5", {"ud", "ud_x"}, Needs::mlx5},
        {"dc_mlx5", {"dc", "dc_x"}, Needs::mlx5},
        {"srd", {}, Needs::efa},
    };
    return table;
}

// The list with a transport that works here, in place of those that do not.
Advice better_transports(const Selection& list, const JobPorts& ports) {
    if (list.excludes || list.items.empty() || contains(join(list.items, ""), '^')) {
        return back_to_default("all");
    }
    Strings items{any(ports, &JobPort::is_efa) ? "ib" : "rc"};
    for (const std::string& given : list.items) {
        const std::string item = lower(without_strays(given));
        if (item == "all") return back_to_default("all");
        const auto named = [&](auto& transport) {
            return transport.is_allowed_by(plain_list(item));
        };
        if (!item.empty() && keep_characters(item, "_") == item && !any(ucx_transports(), named)) {
            items.push_back(item);
        }
    }
    return {join(items, ",")};
}

void judge_ucx_transports(JobReview& job, const JobPorts& ports) {
    const Assignment variable = job.settings["UCX_TLS"];
    const Selection list = plain_list(variable.value);
    if (list.items.size() > 1 && list.items[0] == "all") {
        return job.warn(Code::env_disables_rdma, variable,
                        "stops UCX, which takes `all` only by itself", back_to_default("all"));
    }
    if (!job.settings.has(variable.name) || contains(list.items, "all")) return;
    Strings lacking;
    for (const UcxTransport& transport : ucx_transports()) {
        if (!transport.is_allowed_by(list)) continue;
        const auto runs = [&](const JobPort& port) { return transport.runs_on(port); };
        if (ports.empty() || any(ports, runs)) return;
        if (!list.excludes) lacking.push_back(transport.name);
    }
    const std::string why =
        lacking.empty() ? why_list_is_misread(list)
                        : ": " + ports[0].adapter->name + " has no " + join(lacking, " or ");
    job.warn(Code::env_disables_rdma, variable, "leaves UCX no RDMA transport" + why,
             better_transports(list, ports));
}

bool is_mana(const JobPort& port) { return port.is_made_as("mana"); }

JobPorts without_mana(const JobPorts& ports) { return filtered(ports, std::not_fn(is_mana)); }

// MANA has no datagrams. UCX opens ud_verbs on every port that it may, also to set up rc_verbs, and
// stops if it cannot.
void judge_ucx_on_mana(JobReview& job, const JobPorts& mana, const JobPorts& others) {
    const Selection list = plain_list(job.settings.value("UCX_TLS"));
    const auto names = [&](const Strings& items) {
        return any(list.items, [&](const std::string& item) { return contains(items, item); });
    };
    const bool datagrams = names({"ib", "ud", "ud_v", "ud_verbs"});
    const bool opens_them =
        list.excludes ? !datagrams : list.everything || datagrams || names({"all", "rc", "rc_v"});
    if (mana.empty() || !opens_them || !job.may_use(Library::ucx)) return;
    job.warn(Code::env_no_such_device, job.settings[others.empty() ? "UCX_TLS" : "UCX_NET_DEVICES"],
             "stops UCX, since it needs datagrams and " + ports_in_words(mana) + " has none",
             {others.empty() ? "^ib" : comma_separated(without_link_local(others))});
}

void judge_ucx_devices(JobReview& job) {
    const Assignment variable = job.settings["UCX_NET_DEVICES"];
    if (!job.settings.has(variable.name)) return;
    DeviceList list{variable, ucx_devices(variable.value), "UCX", [](const JobPorts& ports) {
                        const JobPorts others = without_mana(ports);
                        return comma_separated(others.empty() ? ports : others);
                    }};
    list.selection.everything = list.selection.everything && !variable.value.empty();
    if (list.selection.excludes) {
        // Up to 1.20 the "^" is part of the first name, and the list picks the other names.
        Selection before = list.selection;
        before.excludes = false;
        before.items = names_between(',', variable.value).items;
        if (job.used_under(before).empty()) judge_device_list(job, list);
        return;
    }
    for (const std::string& item : list.selection.items) {
        const bool interface =
            job.facts.addresses.empty() ? !contains(item, ':') : has_interface(job.facts, item);
        if (interface || contains(item, '[')) list.not_ports.push_back(item);
    }
    list.why_void = [&](const std::string& item) {
        const auto is_it = [&](auto& port) { return port.works() && port.adapter->name == item; };
        return any(job.ports, is_it) ? "without its port number, " + item +
                                           " matches nothing up to UCX 1.20, and works from 1.21"
                                     : "";
    };
    judge_device_list(job, list);
}

void judge_ucx_number(JobReview& job, const std::string& name, Code code, const std::string& form) {
    if (!job.settings.has(name) || job.settings.number(name)) return;
    const Assignment variable = job.settings[name];
    if (lower(variable.value) == "auto") return;
    job.warn(code, variable, "is neither auto nor " + form + ", so UCX cannot use RDMA",
             back_to_default("auto"));
}

}  // namespace

void judge_ucx(JobReview& job) {
    const JobPorts all = job.working_ports();
    const JobPorts picked = job.used_under(ucx_devices(job.settings.value("UCX_NET_DEVICES")));
    const JobPorts capable = without_mana(all);
    judge_ucx_on_mana(job, filtered(picked, is_mana), capable);
    // No setting would give UCX RDMA here.
    if (!all.empty() && capable.empty()) return;

    const JobPorts used = without_mana(picked);
    judge_ucx_transports(job, used.empty() ? capable : used);
    judge_ucx_devices(job);
    if (used.empty()) return;

    const auto infiniband = [](auto& port) { return port.port->link_layer == "InfiniBand"; };
    const auto has_gids = [&](auto& port) { return infiniband(port) || port.has_roce_address(); };
    judge_ucx_number(job, "UCX_IB_GID_INDEX", Code::env_bad_gid, "an index");
    judge_gid_index(job, "UCX_IB_GID_INDEX", filtered(used, has_gids), "auto");
    if (job.may_use(Library::ucx)) {
        judge_gid_search(job, "UCX", wishes_of(Library::ucx, job.settings),
                         filtered(used, &JobPort::has_roce_address));
    }
    judge_ucx_number(job, "UCX_IB_PKEY", Code::env_bad_pkey, "a key that starts with 0x");
    judge_key(job, "UCX_IB_PKEY", filtered(used, infiniband));
}

}  // namespace ibp
