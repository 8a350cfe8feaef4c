#include "explain/signatures.h"

#include "explain/fragments.h"

namespace ibp::explain {
namespace {

std::vector<Signature> from_fragments() {
    std::vector<Signature> all;
    for (const auto& [code, fragments] :
         joined(table::node_fragments(), table::network_fragments())) {
        for (const Fragment& fragment : fragments) {
            Signature& signature = all.emplace_back(Signature{fragment, code});
            for (const std::string& name : nonempty_pieces(fragment.meaning.also, ' ')) {
                const Code other = parse_code(name).value();
                if (other != code) signature.also.push_back(other);
            }
        }
    }
    return all;
}

}  // namespace

const std::vector<Signature>& signatures() {
    static const std::vector<Signature> list = [] {
        std::vector<Signature> all = from_fragments();
        for (const Code code : all_codes()) {
            all.push_back({{"", Weight::error}, code});
            all.push_back({{"", Weight::warning}, code});
        }
        return all;
    }();
    return list;
}

std::size_t signature_of_our_own(Code code, Weight weight) {
    const std::size_t first =
        signatures().size() - 2 * static_cast<std::size_t>(Code::unrecognised);
    return first + 2 * static_cast<std::size_t>(code) + (weight == Weight::error ? 0 : 1);
}

const std::vector<Marker>& markers() {
    static const std::vector<Marker> table{
        {LineKind::died,
         "CUDA out of memory|HIP out of memory|OutOfMemoryError|CUDA error: out of memory|"
         "Cuda failure 'out of memory'|Cuda failure 2 'out of memory'",
         "that a GPU ran out of memory"},
        {LineKind::died, "oom-kill|oom_kill|OOMKilled|Out of memory: Kill|OUT_OF_MEMORY",
         "that a rank ran out of memory"},
        {LineKind::died, "srun: error: ... Out Of Memory", "that a rank ran out of memory"},
        {LineKind::died, "DUE TO NODE FAILURE|Node failure on", "that a node failed"},
        {LineKind::died, "uncorrectable ECC error|fallen off the bus|uncorrectable NVLink error",
         "that a GPU failed"},
        // mpirun names the rank that ended first, and a library that gives up raises signal 6.
        {LineKind::died, "noticed that process rank ... on signal 9 |on signal 11 |on signal 8 ",
         "that a rank was killed or crashed"},
        {LineKind::died, "Signal 9 (SIGKILL) received|Signal 11 (SIGSEGV) received",
         "that a rank was killed or crashed"},
        {LineKind::died, "likely due to the peer process no longer being present",
         "that a rank was gone"},
        {LineKind::crashed,
         "Segmentation fault|signal SIGSEGV|Floating point exception|Illegal instruction|"
         "Bus error|forrtl: severe|std::bad_alloc|double free or corruption|"
         "stack smashing detected",
         "that a rank crashed"},
        {LineKind::crashed,
         "CUDA error:|HIP error:|illegal memory access|Memory access fault by GPU",
         "an error on a GPU"},
        {LineKind::crashed,
         "RuntimeError:|ValueError:|KeyError:|IndexError:|TypeError:|AttributeError:|NameError:|"
         "AssertionError|OSError:|FileNotFoundError:|ZeroDivisionError:|MemoryError",
         "an error in the program"},
        {LineKind::crashed, "Assertion `| Assertion failed", "an error in the program"},
        {LineKind::ended,
         ": Killed| Killed  |signal SIGKILL|KILLED BY SIGNAL|exited on signal|exitcode: -|"
         "signal SIGTERM|Exited with exit code|MPI_ABORT was invoked|called MPI_Abort|"
         "(core dumped)",
         "that a rank ended or was killed"},
        {LineKind::ended, "CANCELLED AT|job killed: walltime", "that the job was cancelled"},
        {LineKind::ended, "Connection closed by remote peer|Connection closed by peer",
         "a closed socket, which a rank leaves when it ends"},
        // A shell's pipe or a download says the same, and ends no rank.
        {LineKind::ended,
         "NCCL WARN|socketProgress|TCPStore|SocketImpl|DistNetworkError|gloo/transport|btl_tcp|"
         "UCX  ERROR ... Connection reset by|Broken pipe",
         "a closed socket, which a rank leaves when it ends"},
        {LineKind::stalled,
         "Watchdog caught collective|watchdog got stuck|Socket Timeout|Timed out waiting|"
         "timed out after|wait timeout after|DeepEP timeout|DeepEP error: CPU recv timeout",
         "a timeout, which any slow, stuck or dead rank causes"},
        {LineKind::stalled, "DUE TO TIME LIMIT|job killed: walltime",
         "that the job ran out of time"},
        {LineKind::failed,
         "Connection refused|Software caused connection abort|No route to host|"
         "remote process exited|Connection reset by",
         "that a peer could not be reached"},
        {LineKind::failed, "NCCL WARN Cuda failure|Duplicate GPU detected", "an error on a GPU"},
        {LineKind::failed, "NCCL WARN|NCCL error|NCCL failure",
         "an error of NCCL, in words that do not point to RDMA"},
        {LineKind::memory_fault, "Segmentation fault|signal SIGSEGV|Signal 11|Bus error"},
        {LineKind::own_bug,
         "ValueError:|KeyError:|IndexError:|TypeError:|AttributeError:|NameError:|"
         "FileNotFoundError:|ZeroDivisionError:|ModuleNotFoundError:"},
        {LineKind::requeued, "ib-preflight:  ... the job was requeued|the job is requeued",
         "that ib-preflight refused an earlier run of the job, and requeued it"},

        {LineKind::ambiguous,
         "OFI endpoint open failed|OFI EP enable failed|OFI fi_fabric failed|"
         "OFI get address vector map failed|failed an OFI Libfabric library call|failed (ofi_",
         "an error of libfabric that may or may not concern RDMA; FI_LOG_LEVEL=warn makes it say "
         "more"},
        {LineKind::ambiguous, "UCX  ERROR|NIXL_ERR_BACKEND|NIXL_ERR_REMOTE_DISCONNECT",
         "an error of UCX or NIXL that may or may not concern RDMA; UCX_LOG_LEVEL=info makes it "
         "say more"},
        {LineKind::ambiguous, "nvshmem initialization failed|building transport map failed",
         "an error of NVSHMEM that may or may not concern RDMA; NVSHMEM_DEBUG=INFO makes it say "
         "more"},
        {LineKind::ambiguous, "error initializing an OpenFabrics device",
         "that Open MPI did without openib, which is harmless where it has UCX"},

        {LineKind::uses_ethernet, "Failed to get ... (unit ... cpu set"},
        {LineKind::uses_rdma,
         "NET/IB : Using [0]|Using network IB|Using network UCX|Using network AWS|"
         "Using network Libfabric|Using network OFI|dapl data transfer mode|] RDMA device: "},
        {LineKind::uses_gpudirect,
         "/GDRDMA|GPU Direct RDMA Enabled|GPU Direct RDMA (DMABUF) enabled"},
        {LineKind::expects_rdma,
         "Bootstrap : Using ib|Bootstrap: Using ib|Bootstrap : Using [0]ib|NCCL_IB_HCA set|"
         "Unable to open device|no userspace device-specific driver|"
         "NCCL_NET set by environment to IB"},
        {LineKind::within_node, " nNodes 1| nranks 1|via P2P/|via SHM|via direct shared memory"},
        // Docker's own bridge leads to no other node.
        {LineKind::within_node, "Bootstrap : Using|Bootstrap: Using ... :172.17.0.|lo:127."},
        {LineKind::between_nodes, "via NET/Socket"},
        {LineKind::between_nodes, " nNodes  ... {2-}"},
        {LineKind::uses_roce, "NET/IB : Using [ ... /RoCE"},
        {LineKind::takes_first_gid, "NCCL version 2.|RCCL version 2. ... {0-20}"},
        {LineKind::names_network, "Using network "},

        {LineKind::own_address, "Bootstrap : Using|Bootstrap: Using|; OOB "},
        {LineKind::host_field, " host:|Hostname:"},
        {LineKind::peer_field, "Peer host:|[rqpn "},
        {LineKind::end_of_message, "--------------------"},
        {LineKind::our_text,
         "ib-preflight: |failure [|unknown [|warning [|: FAIL, RDMA|: UNKNOWN, the|: PASS, "},
        {LineKind::our_json, R"("schema":|"adapters":|"bad_reports":)"},

        {LineKind::harmless,
         "errors like|errors such as|"
         "UCX  DEBUG|UCX  TRACE|UCX  DIAG|<info>|<debug>|<trace>|msec of sleep|fsnotify|inotify|"
         "Missing \"iommu=pt\""},
        {LineKind::relayed,
         "NCCL error|NCCL communicator|NCCL operation|ProcessGroupNCCL|NCCLUtils|ncclSystemError|"
         "ncclRemoteError|ncclInternalError|unhandled system error|gloo/transport|"
         "Gloo connectFullMesh|Engine core init|Engine process failed|Mooncake|nvshmem|DeepEP"},
    };
    return table;
}

PatternSet& all_patterns() {
    static PatternSet set(
        joined(mapped(markers(), &Marker::pattern), mapped(from_fragments(), &Fragment::pattern)),
        6);
    return set;
}

bool is_rdma_failure(std::string_view line, std::size_t at) {
    // Hosts and folders are named after RDMA too, so the word alone counts only between spaces.
    constexpr std::string_view rdma =
        "ibv_|ibverbs|uverbs|_verbs|:verbs:|mlx4_|mlx4:|mlx5_|mlx5:|mlx5dv|bnxt_re|irdma|erdma_|"
        "ionic_|hfi1|hfi_|PSM2 |psm2_|psm_ep|psm_context|ips_proto|"
        ":efa:| EFA | rdma | RoCE |InfiniBand|OpenFabrics|"
        "btl_openib|rdmacm|rdma_cm|rdma_accept|rdma_bind|rdma_connect|rdma_create|rdma_get|"
        "rdma_listen|rdma_resolve|rdma_iba|rdma_context.|rdma_endpoint.|rdma_transport.|"
        "worker_pool.cpp|NET/IB|NET/OFI|net_ib|ib_plugin.|ibgda|ibrc.|ibdevx|transport_ib_|"
        " ib_md.| ib_iface.| ib_device.| rc_iface.| rc_ep.| ud_iface.| ud_ep.| for rail |"
        " on rail | QP |queue pair|DAPL ";
    constexpr std::string_view routine =
        "NCCL INFO|NVSHMEM INFO|NCCL DIAG|libibverbs: Warning|fallback|fall back|falling back|"
        "skipping|ignoring|gdrcopy|real path|GIN only|handshake daemon|counters/|"
        "ibv_destroy|ibv_dealloc|"
        "initializing an OpenFabrics|client reregistration|GID table change|port active|"
        "communication established|SM change|"
        // A command line, a traceback's source and a build.
        "HCA=|HCA_LIST=|DEVICES=|-mca |raise |Assertion error /|undefined |undeclared|"
        "not declared|.h: No such|-libverbs|configure:|checking for|CMake";
    static PatternSet words({rdma, routine}, 4);
    constexpr std::size_t reach = 300;
    const auto& found = words.find(line.substr(at - std::min(at, reach), 2 * reach));
    return found.size() == 1 && found[0].pattern == 0;
}

}  // namespace ibp::explain
