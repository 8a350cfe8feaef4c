#pragma once

#include <infiniband/verbs.h>

#include <string>

namespace ibp {

// The functions that are used, without their prefix ibv_.
#define IBP_VERBS(ROW)   \
    ROW(get_device_list) \
    ROW(open_device)     \
    ROW(close_device)    \
    ROW(query_device)    \
    ROW(query_port)      \
    ROW(query_gid)       \
    ROW(query_pkey)      \
    ROW(alloc_pd)        \
    ROW(dealloc_pd)      \
    ROW(create_cq)       \
    ROW(destroy_cq)      \
    ROW(reg_mr)          \
    ROW(dereg_mr)        \
    ROW(create_qp)       \
    ROW(modify_qp)       \
    ROW(destroy_qp)      \
    ROW(wc_status_str)   \
    ROW(create_ah)       \
    ROW(destroy_ah)

// libibverbs, loaded at run time. It is never unloaded: the process that loads it is a probe.
struct Verbs {
    std::string path;
    std::string error;  // if this is set, nothing may be called

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define IBP_POINTER(name) decltype(&ibv_##name) name = nullptr;
    IBP_VERBS(IBP_POINTER)
#undef IBP_POINTER
    ibv_device** devices = nullptr;
    int list_error = 0;  // errno, if `devices` is null

    // Null if libibverbs leaves the device out, as it does for want of a provider.
    ibv_device* find(const std::string& name) const;
};

Verbs load_verbs();

}  // namespace ibp
