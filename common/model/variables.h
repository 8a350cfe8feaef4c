#pragma once

namespace ibp {

// The variables of a job that are judged. No other leaves the plugin or enters a capture.
inline constexpr const char* job_variables[] = {
    "NCCL_IB_DISABLE", "NCCL_IB_HCA", "NCCL_NET", "UCX_NET_DEVICES", "UCX_TLS",
};

}  // namespace ibp
