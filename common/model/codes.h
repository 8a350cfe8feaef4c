#pragma once

#include "model/keys.h"

namespace ibp {

// Worst first.
IBP_ENUM(Severity, failure, unknown, warning, note)

// Where a fault lies, which also says who can see it.
enum class Scope {
    node,
    monitored,  // in the node too, but only `health` looks for it
    job,        // in its own settings, which it would take to any node
    link,       // only traffic between nodes shows it
    fabric,     // the same, and it lies in no node
    layout,     // in how the network is set up, and so in no card
};

// What `health`, whose failure drains a node, makes of a failure.
enum class InHealth {
    same,
    warning,              // it can hit every node at once
    if_schedulers_limit,  // any other limit is that of whatever started `health`, not of jobs
    if_for_all_users,     // and not for `health_user` alone
};

// A row for each code: its name, its severity at its worst, its Scope and its InHealth.
#define IBP_CODES(ROW)                                   \
    ROW(memlock_low, failure, node, if_schedulers_limit) \
    ROW(no_adapter, failure, node, same)                 \
    ROW(driver_missing, failure, node, same)             \
    ROW(uverbs_missing, failure, node, same)             \
    ROW(device_node_missing, failure, node, same)        \
    ROW(device_denied, failure, node, if_for_all_users)  \
    ROW(library_missing, failure, node, same)            \
    ROW(provider_missing, failure, node, same)           \
    ROW(cgroup_limit, failure, node, same)               \
    ROW(open_failed, failure, node, same)                \
    ROW(cq_failed, failure, node, same)                  \
    ROW(mr_failed, failure, node, same)                  \
    ROW(qp_failed, failure, node, same)                  \
    ROW(loopback_failed, failure, node, same)            \
    ROW(port_down, failure, node, same)                  \
    ROW(no_subnet_manager, failure, node, warning)       \
    ROW(rate_low, failure, node, same)                   \
    ROW(too_few_ports, failure, node, same)              \
    ROW(probe_timeout, unknown, node, same)              \
    ROW(probe_crashed, unknown, node, same)              \
    ROW(mtt_low, warning, node, same)                    \
    ROW(roce_no_address, warning, node, same)            \
    ROW(shm_low, warning, node, same)                    \
    ROW(nofile_low, warning, node, same)                 \
    ROW(env_disables_rdma, warning, job, same)           \
    ROW(env_no_such_device, warning, job, same)          \
    ROW(env_no_such_interface, warning, job, same)       \
    ROW(env_bad_gid, warning, job, same)                 \
    ROW(env_bad_pkey, warning, job, same)                \
    ROW(config_invalid, warning, node, same)             \
    ROW(strict_would_refuse, warning, node, same)        \
    ROW(memlock_raised, note, node, same)                \
    ROW(memlock_exempt, note, node, same)                \
    ROW(default_gid_prefix, note, layout, same)          \
    ROW(dat_conf_stale, note, node, same)                \
    ROW(mixed_link_layers, note, layout, same)           \
    ROW(rdma_cm_missing, note, node, same)               \
    ROW(pcie_limited, note, node, same)                  \
    ROW(link_unreachable, failure, link, same)           \
    ROW(link_mtu, failure, link, same)                   \
    ROW(fabric_split, failure, fabric, same)             \
    ROW(peer_silent, unknown, link, same)                \
    ROW(link_lossy, warning, link, same)                 \
    ROW(link_slow, warning, link, same)                  \
    ROW(ports_differ, warning, link, same)               \
    ROW(link_flapping, warning, monitored, same)         \
    ROW(link_errors, warning, monitored, same)           \
    ROW(gpudirect_missing, warning, node, same)          \
    ROW(acs_enabled, warning, monitored, same)           \
    ROW(not_enforced, note, node, same)                  \
    ROW(history_lost, note, node, same)                  \
    ROW(rails_isolated, warning, fabric, same)           \
    ROW(path_lossy, warning, fabric, same)               \
    ROW(roce_shared_subnet, warning, node, same)         \
    ROW(bond_degraded, warning, node, same)              \
    ROW(link_interrupted, warning, link, same)           \
    ROW(container_no_rdma, failure, job, same)           \
    ROW(rdma_error, unknown, node, same)

#define IBP_ENUMERATOR(name, severity, scope, in_health) name,
// The last has no row. It stands for any code in a report of a later release.
enum class Code { IBP_CODES(IBP_ENUMERATOR) unrecognised };
#undef IBP_ENUMERATOR

struct CodeEntry {
    std::string_view identifier;  // the name, with '_' for '-'
    Code code;
    Severity severity;
    Scope scope;
    InHealth in_health;
};

std::vector<Code> all_codes();
const CodeEntry& entry_of(Code code);
std::optional<Code> parse_code(std::string_view name);
std::string name_of(Code code);
inline Severity severity_of(Code code) { return entry_of(code).severity; }
inline Scope scope_of(Code code) { return entry_of(code).scope; }
inline bool needs_traffic(Code code) {
    return scope_of(code) == Scope::link || scope_of(code) == Scope::fabric;
}
// The others are notes, or are about ib-preflight, and make no job fail.
inline bool can_fail(Code code) {
    return severity_of(code) != Severity::note && code != Code::config_invalid &&
           code != Code::unrecognised;
}
inline bool is_of_libibverbs(Code code) {
    return code == Code::library_missing || code == Code::provider_missing;
}

}  // namespace ibp
