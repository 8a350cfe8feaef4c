#include "explain/signs.h"

namespace ibp::explain {

const std::vector<Sign>& signs() {
    static const std::vector<Sign> table = [] {
        std::vector<Sign> all;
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

std::size_t sign_of_our_own(Code code, Weight weight) {
    const std::size_t first = signs().size() - 2 * static_cast<std::size_t>(Code::unrecognised);
    return first + 2 * static_cast<std::size_t>(code) + (weight == Weight::error ? 0 : 1);
}

const std::vector<MarkEntry>& marks() {
    static const std::vector<MarkEntry> table{
        {Mark::died,
         "CUDA out of memory|HIP out of memory|OutOfMemoryError|CUDA error: out of memory|"
         "Cuda failure 'out of memory'|Cuda failure 2 'out of memory'",
         "that a GPU ran out of memory"},
        {Mark::died, "oom-kill|oom_kill|OOMKilled|Out of memory: Kill|OUT_OF_MEMORY",
         "that a rank ran out of memory"},
        {Mark::died, "srun: error: ... Out Of Memory", "that a rank ran out of memory"},
        {Mark::died, "DUE TO NODE FAILURE|Node failure on", "that a node failed"},
        {Mark::died, "uncorrectable ECC error|fallen off the bus|uncorrectable NVLink error",
         "that a GPU failed"},
        // mpirun names the rank that ended first, and a library that gives up raises signal 6.
        {Mark::died, "noticed that process rank ... on signal 9 |on signal 11 |on signal 8 ",
         "that a rank was killed or crashed"},
        {Mark::died, "Signal 9 (SIGKILL) received|Signal 11 (SIGSEGV) received",
         "that a rank was killed or crashed"},
        {Mark::died, "likely due to the peer process no longer being present",
         "that a rank was gone"},
        {Mark::crashed,
         "Segmentation fault|signal SIGSEGV|Floating point exception|Illegal instruction|Bus error|"
         "forrtl: severe|std::bad_alloc|double free or corruption|stack smashing detected",
         "that a rank crashed"},
        {Mark::crashed, "CUDA error:|HIP error:|illegal memory access|Memory access fault by GPU",
         "an error on a GPU"},
        {Mark::crashed,
         "RuntimeError:|ValueError:|KeyError:|IndexError:|TypeError:|AttributeError:|NameError:|"
         "AssertionError|OSError:|FileNotFoundError:|ZeroDivisionError:|MemoryError",
         "an error in the program"},
        {Mark::crashed, "Assertion `| Assertion failed", "an error in the program"},
        {Mark::ended,
         ": Killed| Killed  |signal SIGKILL|KILLED BY SIGNAL|exited on signal|exitcode: -|signal "
         "SIGTERM|"
         "Exited with exit code|MPI_ABORT was invoked|called MPI_Abort|(core dumped)",
         "that a rank ended or was killed"},
        {Mark::ended, "CANCELLED AT|job killed: walltime", "that the job was cancelled"},
        {Mark::ended,
         "Connection closed by remote|Connection closed by peer|Connection reset by|Broken pipe",
         "a closed socket, which a rank leaves when it ends"},
        {Mark::stalled,
         "Watchdog caught collective|watchdog got stuck|Socket Timeout|Timed out waiting|"
         "timed out after|wait timeout after",
         "a timeout, which any slow, stuck or dead rank causes"},
        {Mark::stalled, "DUE TO TIME LIMIT|job killed: walltime", "that the job ran out of time"},
        {Mark::failed,
         "Connection refused|Software caused connection abort|No route to host|"
         "remote process exited",
         "that a peer could not be reached"},
        {Mark::failed, "NCCL WARN Cuda failure|Duplicate GPU detected", "an error on a GPU"},
        {Mark::failed, "NCCL WARN|NCCL error|NCCL failure",
         "an error of NCCL, in words that do not point to RDMA"},

        {Mark::ambiguous,
         "OFI endpoint open failed|OFI EP enable failed|OFI fi_fabric failed|"
         "OFI get address vector map failed|failed an OFI Libfabric library call",
         "an error of libfabric that may or may not concern RDMA; FI_LOG_LEVEL=warn makes it "
         "say more"},

        {Mark::uses_ethernet, "Failed to get ... (unit ... cpu set"},
        {Mark::uses_rdma,
         "NET/IB : Using [|Using network IB|Using network UCX|Using network AWS|"
         "Using network Libfabric|Using network OFI|dapl data transfer mode"},
        {Mark::uses_gpudirect, "/GDRDMA|GPU Direct RDMA Enabled|GPU Direct RDMA (DMABUF) enabled"},
        {Mark::expects_rdma,
         "Bootstrap : Using ib|Bootstrap: Using ib|Bootstrap : Using [0]ib|NCCL_IB_HCA set|"
         "Unable to open device|no userspace device-specific driver|"
         "NCCL_NET set by environment to IB"},
        {Mark::within_node, " nNodes 1 | nranks 1 |via P2P/|via SHM|via direct shared memory"},
        {Mark::between_nodes, "via NET/Socket| nNodes 2| nNodes 3| nNodes 4| nNodes 8"},

        {Mark::own_address, "Bootstrap : Using|Bootstrap: Using|; OOB "},
        {Mark::host_field, " host:|Hostname:"},
        {Mark::peer_field, "Peer host:|[rqpn "},
        {Mark::end_of_message, "--------------------"},
        {Mark::our_text,
         "ib-preflight: |failure [|unknown [|warning [|: FAIL, RDMA|: UNKNOWN, the|: PASS, "},
        {Mark::our_json, R"("severity":"failure"|"severity":"unknown"|"severity":"warning")"},

        {Mark::harmless,
         "UCX  DEBUG|UCX  TRACE|UCX  DIAG|<info>|<debug>|<trace>|msec of "
         "sleep|fsnotify|inotify|Missing \"iommu=pt\""},
        {Mark::relayed,
         "NCCL error|NCCL communicator|NCCL operation|ProcessGroupNCCL|NCCLUtils|ncclSystemError|"
         "ncclRemoteError|ncclInternalError|unhandled system error|gloo/transport|"
         "Gloo connectFullMesh|Engine core init|Engine process failed"},
    };
    return table;
}

PatternSet& all_patterns() {
    static PatternSet set([] {
        std::vector<std::string_view> patterns;
        for (const MarkEntry& entry : marks()) patterns.push_back(entry.pattern);
        for (const Sign& sign : signs()) {
            if (!sign.is_our_own()) patterns.push_back(sign.pattern);
        }
        return patterns;
    }());
    return set;
}

}  // namespace ibp::explain
