#include "explain/diagnosis.h"
#include "model/finding_json.h"
#include "report/report.h"
#include "report/terminal.h"
#include "settings/hostlist.h"

namespace ibp::explain {
namespace {

struct AdviceRow {
    Code code;
    std::string_view message;
    std::string_view fix;
    std::string_view who = "administrator";
};

constexpr std::string_view user = "user";
constexpr std::string_view look_at_driver = "look in `dmesg` on the node for the driver's reason";

constexpr AdviceRow advice_table[] = {
    {Code::memlock_low, "the job's limit on locked memory is too low for RDMA",
     "raise it where it comes from: LimitMEMLOCK=infinity for the scheduler's daemon, "
     "PropagateResourceLimitsExcept=MEMLOCK in slurm.conf, or `--ulimit memlock=-1` for a "
     "container"},
    {Code::no_adapter, "the job found no RDMA adapter that it could use",
     "see that the node has an adapter, a driver and an active port; a container also needs "
     "/dev/infiniband and rdma-core"},
    {Code::uverbs_missing, "the kernel offers programs no access to its adapters",
     "run `modprobe ib_uverbs`"},
    {Code::device_node_missing, "the adapter's device node is not there",
     "install rdma-core's udev rules, or pass /dev/infiniband into the container"},
    {Code::device_denied, "the job could not open the adapter",
     "open /dev/infiniband/uverbs* to all users, or give the job's container or cgroup the device"},
    {Code::library_missing, "libibverbs cannot be loaded",
     "install libibverbs1 and ibverbs-providers (Debian) or libibverbs (RHEL), in the container if "
     "there is one"},
    {Code::provider_missing, "libibverbs has no provider for the adapter",
     "install or upgrade ibverbs-providers (Debian) or libibverbs (RHEL), in the container if "
     "there is one"},
    {Code::cgroup_limit, "the job's cgroup allows no more RDMA handles or objects",
     "raise rdma.max in the job's cgroup, or in one above it"},
    {Code::open_failed, "the adapter could not be opened", look_at_driver},
    {Code::cq_failed, "a completion queue could not be made", look_at_driver},
    {Code::mr_failed, "memory could not be registered with the adapter", look_at_driver},
    {Code::qp_failed, "a queue pair could not be made", look_at_driver},
    {Code::port_down, "a port is not active, or went down during the job",
     "check the cable, the switch port and the subnet manager; on RoCE, bring the interface up"},
    {Code::no_subnet_manager, "the link is up, but no subnet manager has made the port active",
     "start or repair the subnet manager"},
    {Code::mtt_low, "mlx4 can register only part of the node's memory",
     "raise log_num_mtt or log_mtts_per_seg of mlx4_core to allow twice the memory, and reboot"},
    {Code::roce_no_address, "a RoCE port that the job uses has no address that its peers reach",
     "give its interface an IP address, or keep the job off that port with NCCL_IB_HCA or "
     "UCX_NET_DEVICES; NCCL before 2.21 also needs NCCL_IB_GID_INDEX, and a later one on IPv6 "
     "NCCL_IB_ADDR_FAMILY=AF_INET6"},
    {Code::shm_low, "/dev/shm is too small or full",
     "clean it or enlarge it; give a container `--shm-size=1g` or more"},
    {Code::nofile_low, "the job ran out of open files",
     "run `ulimit -n $(ulimit -Hn)` before the program; if that is still too few, ask for "
     "nofile=unlimited in /etc/ib-preflight.conf",
     user},
    {Code::env_disables_rdma, "the job's settings leave it no RDMA transport that this node has",
     "correct or unset what selects the network, such as NCCL_IB_DISABLE, NCCL_NET, UCX_TLS, "
     "FI_PROVIDER or Open MPI's pml and btl",
     user},
    {Code::env_no_such_device, "the job names a device that is absent, down or hidden",
     "correct or unset its device list, such as NCCL_IB_HCA or UCX_NET_DEVICES", user},
    {Code::env_no_such_interface,
     "the job's ranks meet on a network interface that is absent, or that its peers cannot reach",
     "name one that has an address on every node, in NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME or "
     "btl_tcp_if_include",
     user},
    {Code::env_bad_gid, "the job uses a GID index that is empty, or that its peers cannot reach",
     "unset NCCL_IB_GID_INDEX or its like for UCX, NVSHMEM or Mooncake, or name the RoCE v2 entry "
     "that has the port's address",
     user},
    {Code::env_bad_pkey, "the job asks for a partition that the port is not in",
     "correct or unset UCX_IB_PKEY, NCCL_IB_PKEY or PSM2_PKEY, or have the port added to the "
     "partition",
     user},
    {Code::dat_conf_stale, "DAPL found no entry in dat.conf that works",
     "correct dat.conf, or name an entry that works in I_MPI_DAPL_PROVIDER"},
    {Code::mixed_link_layers, "the job tried to connect an InfiniBand port to an Ethernet port",
     "name ports of one kind, in NCCL_IB_HCA or UCX_NET_DEVICES", user},
    {Code::default_gid_prefix, "separate fabrics may share the default subnet prefix",
     "give each fabric a prefix of its own in its subnet manager"},
    {Code::rdma_cm_missing, "the RDMA connection manager is not available",
     "run `modprobe rdma_ucm`, or pass /dev/infiniband/rdma_cm into the container"},
    {Code::link_unreachable, "RDMA traffic to a peer got no answer",
     "unless the peer's rank had died, test the path between both ends; on RoCE, check the job's "
     "GID index, the routes and whatever drops UDP port 4791"},
    {Code::rails_isolated, "RDMA traffic fails between adapters on different rails",
     "route between the rails, or keep the job within them, with NCCL_CROSS_NIC=0 or Mooncake's "
     "MC_ENABLE_DEST_DEVICE_AFFINITY=1"},
    {Code::link_slow, "one link's bandwidth is far from that of the others",
     "find the link with the command below, and compare its rate and its PCIe slot with the "
     "others'"},
    {Code::link_interrupted,
     "a port went down, counted errors or stopped working while the job ran",
     "look in `dmesg` on the node, and check that port's cable and switch port"},
    {Code::container_no_rdma, "the job's image cannot use the node's adapters",
     "add libibverbs and its providers to the image", user},
    {Code::rdma_error, "an RDMA library reported an error for which ib-preflight knows no cause",
     "the network is not cleared: test the nodes and their traffic, and look the line up in the "
     "library's own manual"},
    {Code::link_flapping, "a port went down and came back during the job",
     "reseat or replace the cable, and check the switch port"},
    {Code::gpudirect_missing, "the adapter cannot use GPU memory",
     "run `modprobe nvidia_peermem`, or install a driver and a kernel that have dma-buf"},
    {Code::acs_enabled, "the adapter was denied access to GPU memory, as it is under PCIe ACS",
     "on bare metal, turn ACS off on the PCIe switches; until then NCCL_NET_GDR_LEVEL=0 avoids it"},
};

// srun takes no address, and a long list is no command to read.
std::string srun_on(Strings hosts, std::size_t peers = 0) {
    const auto is_address = [](auto& host) { return contains(host, '.') || contains(host, ':'); };
    if (any(hosts, is_address)) hosts.clear();
    const std::string list = fold_hosts(hosts);
    const bool named = !list.empty() && list.size() <= 200;
    const std::size_t nodes = (named ? hosts.size() : 1) + peers;
    return "srun " + (peers > 0 ? "-N" + std::to_string(nodes) + " " : "") +
           (named ? "-w " + shell_word(list) + " " : "");
}

std::string place_of(const Quote& quote, const Strings& files) {
    return "line " + std::to_string(quote.number) +
           (files.size() > 1 ? " of " + printable(files.at(quote.file)) : "");
}

std::string quoted_line(const Quote& quote) { return "      " + quote.text + "\n"; }

Strings other_codes(const LikelyCause& cause) {
    Strings names = mapped(cause.others, [](Code code) { return name_of(code); });
    names.resize(std::min<std::size_t>(names.size(), 2));
    return names;
}

// Empty where the log favours one code.
Strings candidates(const LikelyCause& cause) {
    if (!cause.meaning.is_undecided) return {};
    return mapped(joined({cause.code}, cause.others), [](Code code) { return name_of(code); });
}

std::string headline(const LikelyCause& cause, bool colour) {
    if (cause.meaning.is_undecided) {
        return painted("the log cannot tell the cause", Severity::unknown, colour) +
               (cause.nodes.empty() ? "" : " on");
    }
    return painted(cause.code == Code::rdma_error ? "unknown cause" : "likely cause",
                   Severity::failure, colour) +
           " [" + name_of(cause.code) + "]";
}

std::string cause_text(const LikelyCause& cause, const Strings& files, bool colour) {
    const Finding advice = advice_for(cause);
    std::string text = headline(cause, colour) +
                       (cause.nodes.empty() ? "" : " " + few_hosts(cause.nodes, see_json)) + "\n";
    text += wrapped(advice.message, 2, 2);
    text += "  shown by " + place_of(cause.line, files) + ":\n" + quoted_line(cause.line);
    if (const auto& hint = cause.hint; hint && hint->text != cause.line.text) {
        text += "  together with " + place_of(*hint, files) + ":\n" + quoted_line(*hint);
    }
    if (!cause.peer.empty()) {
        const std::string hosts = few_hosts(cause.reported_by, see_json);
        const std::string from = cause.reported_by.empty() ? "" : "; the errors come from " + hosts;
        text += wrapped("the silent peer is " + cause.peer + from, 2, 4);
    }
    if (cause.meaning.is_undecided) {
        text += wrapped("candidates: " + join(candidates(cause), ", "), 2, 4);
    } else if (!cause.others.empty()) {
        text += "  or else: " + join(other_codes(cause), ", ") + "\n";
    }
    text +=
        details_of(advice, "      ", [](const std::string& line) { return wrapped(line, 2, 4); });
    // Advice for one library is about what our checks may not see.
    const char* purpose = cause.meaning.is_undecided      ? "to tell which"
                          : cause.meaning.message.empty() ? "to confirm"
                                                          : "to check the nodes";
    return text + "  " + purpose + ":\n      " + confirming_command(cause) + "\n";
}

nlohmann::json quote_object(const Quote& quote, const Strings& files) {
    return {{"line", quote.text},
            {"line_number", quote.number},
            {"file", files.empty() ? "-" : printable(files.at(quote.file))}};
}

}  // namespace

std::string confirming_command(const LikelyCause& cause) {
    if (needs_traffic(cause.code) || cause.code == Code::rdma_error) {
        // Blame needs healthy nodes too.
        return srun_on(cause.nodes, 2) + "--mpi=pmi2 ib-preflight fabric" +
               (cause.code == Code::link_slow ? " --bandwidth" : "");
    }
    if (scope_of(cause.code) == Scope::monitored) return "sudo ib-preflight health";
    return srun_on(cause.nodes) +
           (cause.code == Code::nofile_low ? "prlimit --nofile" : "ib-preflight check");
}

Finding advice_for(const LikelyCause& cause) {
    Finding advice{cause.code,
                   {},
                   "ib-preflight found this itself",
                   by_administrator("apply the fix that it printed with this line")};
    const auto* row = find_where(advice_table, [&](auto& one) { return one.code == cause.code; });
    if (row == nullptr) return advice;
    const Meaning& own = cause.meaning;
    // This line of ours comes without a fix.
    const bool has_fix = cause.is_our_own && cause.code != Code::link_interrupted;
    if (!has_fix) advice.message = own.message.empty() ? row->message : own.message;
    advice.remedy = {std::string(own.who.empty() ? row->who : own.who),
                     (has_fix ? advice.remedy.text + "; in general, " : "") +
                         std::string(own.fix.empty() ? row->fix : own.fix)};
    return advice;
}

std::string as_text(const Diagnosis& diagnosis, const Strings& files, bool colour) {
    Strings parts =
        mapped(diagnosis.causes, [&](auto& one) { return cause_text(one, files, colour); });
    if (parts.empty()) {
        std::string text = diagnosis.leaves_doubt
                               ? "this log shows no cause, and does not rule RDMA out\n"
                               : "nothing in this log points to RDMA\n";
        for (const Remark& remark : diagnosis.remarks) {
            text += wrapped(place_of(remark.line, files) + " shows " + remark.meaning + ":", 2, 4) +
                    quoted_line(remark.line);
        }
        return text + "\n" +
               wrapped(
                   "A broken link can hang a job without a word. To rule that out, run `srun "
                   "--mpi=pmi2 ib-preflight fabric` on the job's nodes. NCCL says most with "
                   "NCCL_DEBUG=INFO, and writes it to standard output.",
                   0, 0);
    }
    if (diagnosis.too_many_hosts) parts.emplace_back("the log names more hosts than are listed\n");
    return join(parts, "\n");
}

std::string as_json(const Diagnosis& diagnosis, const Strings& files) {
    using nlohmann::json;
    json all{{"schema", json_schema},
             {"causes", json::array()},
             {"remarks", json::array()},
             {"all_nodes_listed", !diagnosis.too_many_hosts}};
    for (const LikelyCause& cause : diagnosis.causes) {
        const Finding advice = advice_for(cause);
        json object = quote_object(cause.line, files);
        object.update({{"code", name_of(cause.code)},
                       {"or", other_codes(cause)},
                       {"candidates", candidates(cause)},
                       {"message", advice.message},
                       {"context", cause.hint ? quote_object(*cause.hint, files) : json()},
                       {"nodes", fold_hosts(cause.nodes)},
                       {"reported_by", fold_hosts(cause.reported_by)},
                       {"peer", text_or_null(cause.peer)},
                       {"remedy", object_of(advice)["remedy"]},
                       {"confirm", confirming_command(cause)}});
        all["causes"].push_back(object);
    }
    for (const Remark& remark : diagnosis.remarks) {
        all["remarks"].push_back(quote_object(remark.line, files));
        all["remarks"].back()["message"] = "this shows " + remark.meaning;
    }
    return all.dump() + "\n";
}

}  // namespace ibp::explain
