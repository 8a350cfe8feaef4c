#include "explain/signatures.h"

namespace ibp::explain {

const std::vector<Signature>& signatures() {
    static const std::vector<Signature> table = [] {
        std::vector<Signature> all;
        for (const CodeFragments& entry : fragment_table()) {
            for (const Fragment& fragment : entry.fragments) {
                all.push_back({entry.code, fragment.weight, {}, fragment.pattern});
                for (const std::string& name : nonempty_pieces(fragment.also, ' ')) {
                    const Code other = parse_code(name).value();
                    if (other != entry.code) all.back().also.push_back(other);
                }
            }
        }
        for (const Code code : all_codes()) {
            all.push_back({code, Weight::error});
            all.push_back({code, Weight::warning});
        }
        return all;
    }();
    return table;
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
         "Segmentation fault|signal SIGSEGV|Floating point exception|Illegal instruction|Bus error|"
         "forrtl: severe|std::bad_alloc|double free or corruption|stack smashing detected",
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
         ": Killed| Killed  |signal SIGKILL|KILLED BY SIGNAL|exited on signal|exitcode: -|signal "
         "SIGTERM|"
         "Exited with exit code|MPI_ABORT was invoked|called MPI_Abort|(core dumped)",
         "that a rank ended or was killed"},
        {LineKind::ended, "CANCELLED AT|job killed: walltime", "that the job was cancelled"},
        {LineKind::ended,
         "Connection closed by remote|Connection closed by peer|Connection reset by|Broken pipe",
         "a closed socket, which a rank leaves when it ends"},
        {LineKind::stalled,
         "Watchdog caught collective|watchdog got stuck|Socket Timeout|Timed out waiting|"
         "timed out after|wait timeout after",
         "a timeout, which any slow, stuck or dead rank causes"},
        {LineKind::stalled, "DUE TO TIME LIMIT|job killed: walltime",
         "that the job ran out of time"},
        {LineKind::failed,
         "Connection refused|Software caused connection abort|No route to host|"
         "remote process exited",
         "that a peer could not be reached"},
        {LineKind::failed, "NCCL WARN Cuda failure|Duplicate GPU detected", "an error on a GPU"},
        {LineKind::failed, "NCCL WARN|NCCL error|NCCL failure",
         "an error of NCCL, in words that do not point to RDMA"},

        {LineKind::ambiguous,
         "OFI endpoint open failed|OFI EP enable failed|OFI fi_fabric failed|"
         "OFI get address vector map failed|failed an OFI Libfabric library call",
         "an error of libfabric that may or may not concern RDMA; FI_LOG_LEVEL=warn makes it "
         "say more"},

        {LineKind::uses_ethernet, "Failed to get ... (unit ... cpu set"},
        {LineKind::uses_rdma,
         "NET/IB : Using [|Using network IB|Using network UCX|Using network AWS|"
         "Using network Libfabric|Using network OFI|dapl data transfer mode"},
        {LineKind::uses_gpudirect,
         "/GDRDMA|GPU Direct RDMA Enabled|GPU Direct RDMA (DMABUF) enabled"},
        {LineKind::expects_rdma,
         "Bootstrap : Using ib|Bootstrap: Using ib|Bootstrap : Using [0]ib|NCCL_IB_HCA set|"
         "Unable to open device|no userspace device-specific driver|"
         "NCCL_NET set by environment to IB"},
        {LineKind::within_node, " nNodes 1 | nranks 1 |via P2P/|via SHM|via direct shared memory"},
        {LineKind::between_nodes, "via NET/Socket| nNodes 2| nNodes 3| nNodes 4| nNodes 8"},

        {LineKind::own_address, "Bootstrap : Using|Bootstrap: Using|; OOB "},
        {LineKind::host_field, " host:|Hostname:"},
        {LineKind::peer_field, "Peer host:|[rqpn "},
        {LineKind::end_of_message, "--------------------"},
        {LineKind::our_text,
         "ib-preflight: |failure [|unknown [|warning [|: FAIL, RDMA|: UNKNOWN, the|: PASS, "},
        {LineKind::our_json, R"("schema":|"adapters":|"bad_reports":)"},

        {LineKind::harmless,
         "UCX  DEBUG|UCX  TRACE|UCX  DIAG|<info>|<debug>|<trace>|msec of "
         "sleep|fsnotify|inotify|Missing \"iommu=pt\""},
        {LineKind::relayed,
         "NCCL error|NCCL communicator|NCCL operation|ProcessGroupNCCL|NCCLUtils|ncclSystemError|"
         "ncclRemoteError|ncclInternalError|unhandled system error|gloo/transport|"
         "Gloo connectFullMesh|Engine core init|Engine process failed"},
    };
    return table;
}

PatternSet& all_patterns() {
    static PatternSet set([] {
        std::vector<std::string_view> patterns;
        for (const Marker& entry : markers()) patterns.push_back(entry.pattern);
        for (const Signature& signature : signatures()) {
            if (!signature.is_our_own()) patterns.push_back(signature.pattern);
        }
        return patterns;
    }());
    return set;
}

}  // namespace ibp::explain
