#pragma once

#include <infiniband/verbs.h>

#include <string>

namespace ibp {

// libibverbs, loaded at run time. It is never unloaded: the process that loads it is a probe.
struct Verbs {
    std::string path;
    std::string error;  // if this is set, nothing may be called

    decltype(&ibv_get_device_list) get_device_list = nullptr;
    decltype(&ibv_open_device) open_device = nullptr;
    decltype(&ibv_close_device) close_device = nullptr;
    decltype(&ibv_query_device) query_device = nullptr;
    decltype(&ibv_query_port) query_port = nullptr;
    decltype(&ibv_query_gid) query_gid = nullptr;
    decltype(&ibv_query_pkey) query_pkey = nullptr;
    decltype(&ibv_alloc_pd) alloc_pd = nullptr;
    decltype(&ibv_dealloc_pd) dealloc_pd = nullptr;
    decltype(&ibv_create_cq) create_cq = nullptr;
    decltype(&ibv_destroy_cq) destroy_cq = nullptr;
    decltype(&ibv_reg_mr) reg_mr = nullptr;
    decltype(&ibv_dereg_mr) dereg_mr = nullptr;
    decltype(&ibv_create_qp) create_qp = nullptr;
    decltype(&ibv_modify_qp) modify_qp = nullptr;
    decltype(&ibv_destroy_qp) destroy_qp = nullptr;
    decltype(&ibv_wc_status_str) wc_status_str = nullptr;
    decltype(&ibv_create_ah) create_ah = nullptr;
    decltype(&ibv_destroy_ah) destroy_ah = nullptr;
    ibv_device** devices = nullptr;
    int list_error = 0;  // errno, if `devices` is null

    // Null if libibverbs leaves the device out, as it does for want of a provider.
    ibv_device* find(const std::string& name) const;
};

Verbs load_verbs();

}  // namespace ibp
