#include "model/codes.h"

#include <array>

namespace ibp {

// In the order of the enum.
const std::vector<CodeEntry>& code_table() {
    static const std::vector<CodeEntry> table{
        {Code::memlock_low, "memlock-low", Severity::failure, InHealth::if_schedulers_limit},
        {Code::no_adapter, "no-adapter", Severity::failure},
        {Code::driver_missing, "driver-missing", Severity::failure},
        {Code::uverbs_missing, "uverbs-missing", Severity::failure},
        {Code::device_node_missing, "device-node-missing", Severity::failure},
        {Code::device_denied, "device-denied", Severity::failure, InHealth::if_for_all_users},
        {Code::library_missing, "library-missing", Severity::failure},
        {Code::provider_missing, "provider-missing", Severity::failure},
        {Code::cgroup_limit, "cgroup-limit", Severity::failure},
        {Code::open_failed, "open-failed", Severity::failure},
        {Code::cq_failed, "cq-failed", Severity::failure},
        {Code::mr_failed, "mr-failed", Severity::failure},
        {Code::qp_failed, "qp-failed", Severity::failure},
        {Code::loopback_failed, "loopback-failed", Severity::failure},
        {Code::port_down, "port-down", Severity::failure},
        {Code::no_subnet_manager, "no-subnet-manager", Severity::failure, InHealth::warning},
        {Code::rate_low, "rate-low", Severity::failure},
        {Code::too_few_ports, "too-few-ports", Severity::failure},
        {Code::probe_timeout, "probe-timeout", Severity::unknown},
        {Code::probe_crashed, "probe-crashed", Severity::unknown},
        {Code::mtt_low, "mtt-low", Severity::warning},
        {Code::roce_no_address, "roce-no-address", Severity::warning},
        {Code::shm_low, "shm-low", Severity::warning},
        {Code::nofile_low, "nofile-low", Severity::warning},
        {Code::env_disables_rdma, "env-disables-rdma", Severity::warning},
        {Code::env_no_such_device, "env-no-such-device", Severity::warning},
        {Code::env_no_such_interface, "env-no-such-interface", Severity::warning},
        {Code::env_bad_gid, "env-bad-gid", Severity::warning},
        {Code::env_bad_pkey, "env-bad-pkey", Severity::warning},
        {Code::config_invalid, "config-invalid", Severity::warning},
        {Code::strict_would_refuse, "strict-would-refuse", Severity::warning},
        {Code::memlock_raised, "memlock-raised", Severity::note},
        {Code::memlock_exempt, "memlock-exempt", Severity::note},
        {Code::default_gid_prefix, "default-gid-prefix", Severity::note},
        {Code::dat_conf_stale, "dat-conf-stale", Severity::note},
        {Code::mixed_link_layers, "mixed-link-layers", Severity::note},
        {Code::rdma_cm_missing, "rdma-cm-missing", Severity::note},
        {Code::pcie_limited, "pcie-limited", Severity::note},
        {Code::link_unreachable, "link-unreachable", Severity::failure},
        {Code::link_mtu, "link-mtu", Severity::failure},
        {Code::fabric_split, "fabric-split", Severity::failure},
        {Code::peer_silent, "peer-silent", Severity::unknown},
        {Code::link_lossy, "link-lossy", Severity::warning},
        {Code::link_slow, "link-slow", Severity::warning},
        {Code::ports_differ, "ports-differ", Severity::warning},
        {Code::link_flapping, "link-flapping", Severity::warning},
        {Code::link_errors, "link-errors", Severity::warning},
        {Code::gpudirect_missing, "gpudirect-missing", Severity::warning},
        {Code::acs_enabled, "acs-enabled", Severity::warning},
        {Code::not_enforced, "not-enforced", Severity::note},
        {Code::history_lost, "history-lost", Severity::note},
    };
    return table;
}

std::optional<Code> parse_code(std::string_view name) {
    for (const CodeEntry& entry : code_table()) {
        if (entry.name == name) return entry.code;
    }
    return std::nullopt;
}

const CodeEntry& entry_of(Code code) { return code_table().at(static_cast<std::size_t>(code)); }

std::string name_of(Code code) { return std::string(entry_of(code).name); }

Severity severity_of(Code code) { return entry_of(code).severity; }

std::string name_of(Severity severity) {
    constexpr std::array names{"failure", "unknown", "warning", "note"};
    return names.at(static_cast<std::size_t>(severity));
}

}  // namespace ibp
