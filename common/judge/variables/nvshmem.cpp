// NVSHMEM 3.4, on which DeepEP is built.

#include "judge/variables/environment.h"

namespace ibp {
namespace {

// Any value is true but one that starts like 0, no or false. So "off" is true.
bool asks_for_ibgda(const JobSettings& settings) {
    const std::string name = "NVSHMEM_IB_ENABLE_IBGDA";
    return settings.has(name) && !one_of(lower(settings.value(name)).substr(0, 1), {"0", "n", "f"});
}

void judge_ibgda(JobReview& job, const JobPorts& used) {
    if (used.empty()) return;
    const JobPorts mlx5 = filtered(used, &JobPort::may_be_mlx5);
    if (mlx5.empty()) {
        return job.warn(Code::env_disables_rdma, job.settings["NVSHMEM_IB_ENABLE_IBGDA"],
                        "asks for IBGDA, which needs an mlx5 adapter and so cannot start on " +
                            ports_in_words(used),
                        back_to_default("0"));
    }
    // In spite of its name, it may match anywhere in a device's name.
    const Assignment prefix = job.settings["NVSHMEM_HCA_PREFIX"];
    const std::string part = job.settings.has(prefix.name) ? prefix.value : "mlx5";
    std::string common = mlx5[0].adapter->name;
    for (const JobPort& port : mlx5) {
        if (holds(port.adapter->name, part)) return;
        while (!starts_with(port.adapter->name, common)) common.pop_back();
    }
    job.warn(Code::env_no_such_device, prefix,
             "leaves IBGDA only devices with `" + excerpt(part) + "` in their names, and so not " +
                 ports_in_words(mlx5),
             {common});
}

// Names are whole, and the mapping is read only if the list has none.
DeviceList nvshmem_devices(const JobSettings& settings) {
    DeviceList list{settings["NVSHMEM_HCA_LIST"], plain_list(settings.value("NVSHMEM_HCA_LIST")),
                    "NVSHMEM", comma_separated};
    const Assignment mapping = settings["NVSHMEM_HCA_PE_MAPPING"];
    if (list.selection.items.empty()) list.selection = plain_list("");
    if (list.selection.items.empty() && !mapping.value.empty()) {
        list.variable = mapping;
        list.selection = names_between(',', mapping.value);
        list.spell = [](const JobPorts& ports) {
            return replaced(comma_separated(ports), ",", ":1,") + ":1";
        };
    }
    list.takes_ports_without_gid = true;
    return list;
}

}  // namespace

void judge_nvshmem(JobReview& job) {
    if (!job.settings.has_any("NVSHMEM_")) return;
    const bool ibgda = asks_for_ibgda(job.settings);
    const std::string transport = lower(job.settings.value("NVSHMEM_REMOTE_TRANSPORT"));
    if (!ibgda && !one_of(transport, {"", "ibrc", "ibdevx"})) return;

    const DeviceList list = nvshmem_devices(job.settings);
    const JobPorts used = job.used_under(list.selection);
    if (ibgda) judge_ibgda(job, used);
    // It reaches EFA only through libfabric, which reads none of these variables.
    if (job.has_port(&JobPort::is_efa)) return;
    judge_device_list(job, list);
    const JobPorts roce = filtered(used, &JobPort::has_roce_address);
    judge_gid_index(job, "NVSHMEM_IB_GID_INDEX", roce, "-1");
    judge_gid_search(job, "NVSHMEM", gid_search_of("NVSHMEM_IB_", job.settings), roce);
}

}  // namespace ibp
