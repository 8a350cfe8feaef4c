#pragma once

// The job's own settings: the variables of its environment, and those that its files add.

#include "model/facts.h"

namespace ibp {

// The variables of a job that are judged. No other enters a capture.
inline constexpr const char* job_variables[] = {
    "FI_PROVIDER",
    "FI_VERBS_IFACE",
    "GLOO_SOCKET_IFNAME",
    "HFI_SYSFS_PATH",
    "I_MPI_OFI_PROVIDER",
    "MV2_IBA_HCA",
    "NCCL_COMM_ID",
    "NCCL_CROSS_NIC",
    "NCCL_IB_ADDR_FAMILY",
    "NCCL_IB_ADDR_RANGE",
    "NCCL_IB_DISABLE",
    "NCCL_IB_GID_INDEX",
    "NCCL_IB_HCA",
    "NCCL_IB_PKEY",
    "NCCL_IB_ROCE_VERSION_NUM",
    "NCCL_IB_SL",
    "NCCL_IB_TC",
    "NCCL_NET",
    "NCCL_NET_PLUGIN",
    "NCCL_SOCKET_FAMILY",
    "NCCL_SOCKET_IFNAME",
    "NVSHMEM_HCA_LIST",
    "NVSHMEM_HCA_PE_MAPPING",
    "NVSHMEM_HCA_PREFIX",
    "NVSHMEM_IB_ADDR_FAMILY",
    "NVSHMEM_IB_ADDR_RANGE",
    "NVSHMEM_IB_ENABLE_IBGDA",
    "NVSHMEM_IB_GID_INDEX",
    "NVSHMEM_IB_ROCE_VERSION_NUM",
    "NVSHMEM_REMOTE_TRANSPORT",
    "OMPI_MCA_btl",
    "OMPI_MCA_btl_openib_if_include",
    "OMPI_MCA_btl_tcp_if_include",
    "OMPI_MCA_pml",
    "UCX_IB_GID_INDEX",
    "UCX_IB_PKEY",
    "UCX_IB_SL",
    "UCX_IB_TRAFFIC_CLASS",
    "UCX_NET_DEVICES",
    "UCX_TLS",
};

// These say where the job's files are.
inline constexpr const char* place_variables[] = {"HOME", "NCCL_CONF_FILE", "UCX_CONFIG_DIR"};

// No variable but those of the two tables leaves the plugin.
inline bool is_for_the_check(std::string_view name) {
    return contains(job_variables, name) || contains(place_variables, name);
}

using Variables = std::map<std::string, std::string>;

// "NCCL_IB_DISABLE=1 (/etc/nccl.conf:3)"
std::string describe(const Assignment& assignment);

class JobSettings {
public:
    // The environment beats the files, even with an empty value.
    JobSettings(const Variables& environment, const std::vector<Assignment>& from_files = {});

    bool has(const std::string& name) const { return all_.count(name) > 0; }
    bool has_any(std::string_view prefix) const;
    // Its value is empty if it is not set.
    Assignment operator[](const std::string& name) const {
        return value_or(all_, name, {name, ""});
    }
    std::string value(const std::string& name) const { return (*this)[name].value; }

    // As the variable's own library reads it. Nothing where that leaves the choice to the library.
    std::optional<Forced> number(const std::string& name) const;

private:
    std::map<std::string, Assignment> all_;
};

JobSettings settings_of_job(const Facts& facts);

}  // namespace ibp
