#pragma once

namespace ibp {

// The variables of a job that are judged. No other leaves the plugin or enters a capture.
inline constexpr const char* job_variables[] = {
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
    "UCX_IB_GID_INDEX",
    "UCX_IB_PKEY",
    "UCX_IB_SL",
    "UCX_IB_TRAFFIC_CLASS",
    "UCX_NET_DEVICES",
    "UCX_TLS",
};

}  // namespace ibp
