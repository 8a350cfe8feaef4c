#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibp {

// Worst first.
enum class Severity { failure, unknown, warning, note };

enum class Code {
    memlock_low,
    no_adapter,
    driver_missing,
    uverbs_missing,
    device_node_missing,
    device_denied,
    library_missing,
    provider_missing,
    cgroup_limit,
    open_failed,
    cq_failed,
    mr_failed,
    qp_failed,
    loopback_failed,
    port_down,
    no_subnet_manager,
    rate_low,
    too_few_ports,
    probe_timeout,
    probe_crashed,
    mtt_low,
    roce_no_address,
    shm_low,
    nofile_low,
    env_disables_rdma,
    env_no_such_device,
    env_no_such_interface,
    env_bad_gid,
    env_bad_pkey,
    config_invalid,
    strict_would_refuse,
    memlock_raised,
    memlock_exempt,
    default_gid_prefix,
    dat_conf_stale,
    mixed_link_layers,
    rdma_cm_missing,
    pcie_limited,
    link_unreachable,
    link_mtu,
    fabric_split,
    peer_silent,
    link_lossy,
    link_slow,
    ports_differ,
    link_flapping,
    link_errors,
    gpudirect_missing,
    acs_enabled,
    not_enforced,
    history_lost,
};

// What `health`, whose failure drains a node, makes of a failure.
enum class InHealth {
    same,
    warning,              // it can hit every node at once
    if_schedulers_limit,  // any other limit is that of whatever started `health`, not of jobs
    if_for_all_users,     // and not for `health_user` alone
};

// How much it says when a job's log has a fragment.
enum class Weight {
    error,     // a cause by itself
    warning,   // the library goes on, so it is no cause of a job that failed for its own reasons
    fallback,  // the job runs without the feature, as healthy jobs on nodes that lack it also do
    effect,    // a failure that does not say why: any error explains it
    silence,   // a peer did not answer, which a dead rank also explains
    hint,      // never a cause, but it decides for this code where a line fits several
};

// What another library prints for a fault. Letter case makes no difference.
struct Fragment {
    std::string_view pattern;  // parts of one line: "this ... then that|or that"
    Weight weight = Weight::error;
    std::string_view also = {};  // the other codes that it fits, likeliest first
};

struct CodeEntry {
    Code code;
    std::string_view name;
    Severity severity;  // at its worst: the same fault in a spare part is a note
    InHealth in_health = InHealth::same;
    std::vector<Fragment> fragments = {};  // by which `explain` knows it
};

const std::vector<CodeEntry>& code_table();

const CodeEntry& entry_of(Code code);
std::optional<Code> parse_code(std::string_view name);
std::string name_of(Code code);
Severity severity_of(Code code);
std::string name_of(Severity severity);

}  // namespace ibp
