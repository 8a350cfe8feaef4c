// What libraries print for a fault of the node, its limits or its software.

#include "explain/fragments.h"

namespace ibp::explain::table {

std::vector<CodeFragments> node_fragments() {
    constexpr Meaning not_opened = undecided(
        "device-denied device-node-missing memlock-low port-down no-adapter cgroup-limit",
        "the job could not open the adapter",
        "see that the job may open /dev/infiniband/uverbs*, and look in `dmesg` on the node");
    return {
        {Code::memlock_low,
         {{"Please set max locked memory (ulimit -l)|RLIMIT_MEMLOCK too small"},
          {"Warning: RLIMIT_MEMLOCK is ... bytes"},
          {"allocate some locked memory", error, "mr-failed"},
          {"cannot create cq|Failed to create a completion queue", error, "cq-failed"},
          {"create_cq|create cq|open CQ|create completion queue|creating cq|"
           "devx_obj_create(CQ) ... Cannot allocate memory",
           error, "cq-failed"},
          // Recent releases of UCX name the limit where there is one.
          {"UCX  ERROR ... create_cq|failed to create cq ... Cannot allocate memory", error,
           undecided("cq-failed", "a completion queue could not be made for want of memory")},
          {"create_qp|create_srq|create qp|creating qp|enable endpoint|allocate endpoint. RC|"
           "devx_obj_create(QP) ... Cannot allocate memory",
           error, "qp-failed"},
          {"failed to create|Unable to create ... QP | CQ  ... Cannot allocate memory", error,
           "qp-failed cq-failed"},
          {"OFI EP enable failed|OFI endpoint open failed|OFI memory registration failed|"
           "OFI event queue create failed ... Cannot allocate memory",
           effect, "qp-failed cq-failed"},
          {"reg_mr|fi_mr_reg|umem_reg|register memory|registering memory|register MR|buffer MR on|"
           "mem registration failed ... Cannot allocate memory|Operation not permitted",
           error, "mr-failed mtt-low"},
          {"Libfabric error: (-12)", effect, "mr-failed"},
          // Without a reason, as in older releases, the limit is by far the likeliest.
          {"Call to ibv_reg_mr failed|Cannot register vbuf region", effect,
           "mr-failed gpudirect-missing"},
          {"Call to ibv_create_cq failed|error creating ud send completion|"
           "error creating ud recv completion|error creating cqs",
           effect, "cq-failed"},
          {"Call to ibv_create_qp failed", effect, "qp-failed"},
          {"hfi_userinit|ipath_userinit ... mmap of ... Resource temporarily unavailable"},
          {"Cannot allocate memory (errno=12)", hint},
          {"Memlock limit:  ... {0-}", hint}}},
        {Code::no_adapter,
         {{"NET/IB : No device found|NET/IB: No device found|No IB devices found|"
           "No RDMA devices found|net bw: failed: no usable IB device",
           fallback, no_device},
          {"NET/OFI ... No eligible providers|find any optimal provider|"
           "nccl initialization failed|Only EFA provider|fi_getinfo|Failed to initialize|"
           "protocol that worked|Initializing plugin failed",
           fallback, no_device},
          {"Fatal: no RDMA devices found|no hfi units are available|"
           "unable to find any relevant network interfaces|Could not find an OPA Unit",
           fallback, no_device},
          {"NET/OFI ... Selected provider is tcp|Selected provider is sockets", warning, no_device},
          {"network device ... :1' ... not available, please use", warning, no_device},
          {"WARN Error: network IB not found|network IB not found|"
           "Failed to initialize any NET plugin|network AWS Libfabric not found",
           effect, no_device},
          {"OFI addrinfo() failed|OFI fi_getinfo() fail|fi_getinfo: -61|"
           "fi_getinfo() failed: No data available",
           effect, no_device},
          {"fi_getinfo(): ... ret=-61", effect, no_device},
          {"no usable transports/devices|PML ucx cannot be selected|PML cm cannot be selected",
           effect, no_device},
          {"fabric is not available and fallback fabric|No IB device found|"
           "No ibverbs devices present|No available RNIC|No network devices found with any|"
           "fi_getinfo failed for rail",
           effect, no_device},
          // NVSHMEM goes on without these, which is enough for a job on one node.
          {"init failed for transport: IBGDA|init failed for remote transport|"
           "Unable to initialize any transports",
           complaint,
           undecided("gpudirect-missing device-node-missing port-down env-no-such-device "
                     "library-missing provider-missing container-no-rdma",
                     "NVSHMEM could not start its RDMA transport",
                     "run the job with NVSHMEM_DEBUG=INFO, which gives the reason")},
          {"ibgda_get_state()->num_rc_per_pe", effect,
           undecided("gpudirect-missing",
                     "DeepEP lacks the queue pairs that it needs, as when IBGDA did not start",
                     "see that IBGDA starts, with NVSHMEM_DEBUG=INFO, and that num_qps_per_rank is "
                     "high enough")},
          {"is not enumerated as an mlx5 device|expected HCA interface",
           hint,
           {"", "NVSHMEM's IBGDA works only on mlx5 adapters, and found none", "user",
            "run on nodes that have them, or do without IBGDA, which DeepEP needs"}}}},
        {Code::uverbs_missing,
         {{"Failed to get IB devices list|Failed to get IB device list ... not implemented"},
          {"read uverbs ABI version", fallback, "no-adapter"}}},
        {Code::device_node_missing,
         {{"/dev/hfi1_0 device failed to appear|/dev/ipath device failed to appear",
           fallback,
           {"no-adapter", "PSM2 found no adapter by the name that it expects", "",
            "see that the node has /dev/hfi1_0, and that udev has not renamed the adapter hfi1_0"}},
          {"/dev/infiniband/uverbs ... No such file or directory", fallback, "no-adapter"}}},
        {Code::device_denied,
         {{"Call to ibv_open_device failed|NET/IB : Unable to open device", fallback,
           "device-node-missing open-failed"},
          {"ibv_open_device|/dev/infiniband/uverbs|/dev/hfi1 ... Permission denied|"
           "Operation not permitted",
           warning, "device-node-missing"},
          {"is not accessible for read/write", fallback},
          {"Failed to open HCA", effect, "device-node-missing open-failed"}}},
        {Code::library_missing,
         {{"error while loading shared libraries: libibverbs|ImportError: libibverbs|"
           "OSError: libibverbs"},
          {"libibverbs.so.1: cannot open shared object file|Failed to open libibverbs.so|"
           "Unable to dlopen libibverbs",
           fallback, "container-no-rdma"},
          {"EFA provider requires at least libfabric",
           error,
           {"", "libfabric is too old for NCCL's plugin", "",
            "install both from one release of the EFA installer"}}}},
        {Code::provider_missing,
         {{"no userspace device-specific driver found", fallback, "container-no-rdma"},
          {"accelerated IB support was not found",
           warning,
           {"", "NIXL's UCX cannot drive the node's adapters", "",
            "install rdma-core, in the container if there is one, and a UCX that was built with "
            "mlx5"}},
          // Also printed for a card that the job does not need.
          {"does not support the kernel ABI of", hint},
          {"libibverbs: Warning: ... open config directory", fallback},
          {"load driver ... libmlx5|libmlx4|libefa|libbnxt_re|libirdma|libhfi1", hint}}},
        {Code::cgroup_limit,
         {{"ibv_reg_mr|ibv_create_|ibv_alloc_pd|ibv_open_device ... "
           "Resource temporarily unavailable|errno: 11",
           error, "memlock-low"}}},
        {Code::open_failed,
         {{"async event|async fatal event|async error event ... catastrophic error|device fatal",
           error,
           {"", "the adapter failed during the job", "",
            "look in `dmesg` on the node; reload the driver or reset the adapter"}},
          {"assign_context command failed: Device or resource busy|No free contexts could be|"
           "no free contexts",
           error,
           {"", "the adapter has no free context for this rank", "user",
            "run fewer ranks on each node, or have the node's leftover processes ended"}},
          {"ibv_open_device|ibv_alloc_pd|ibv_query_device ... failed", warning, not_opened},
          {"error obtaining device context|error obtaining device attributes|"
           "error allocating protection domain|allocate new protection domain",
           warning, not_opened},
          {"rdma_context.cpp|topology.cpp ... Failed to open device", fallback, no_device},
          {"open a fabric access domain|create domain. RC", warning},
          {"Couldn't get context for|can't open hfi unit|Unable to initialize verbs|"
           "Driver initialization failure on|PSM2 was unable to open an endpoint|"
           "Failed to alloc pd|open AV. RC",
           effect, not_opened}}},
        {Code::cq_failed,
         {{"ibv_create_cq|mlx5dv_create_cq|devx_obj_create(CQ) ... failed", effect, "memlock-low"},
          {"Call to ibv_create_cq failed with", effect, "memlock-low"},
          {"create an internal queue|Couldn't create CQ|failed to create cq|"
           "Unable to create verbs CQ|open CQ. RC|Failed to create completion queue|"
           "create completion queue. RC|Unable to create CQ|cq creation failed",
           effect, "memlock-low qp-failed"},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::mr_failed,
         {{"ibv_reg_mr|ibv_exp_reg_mr ... failed", effect, "memlock-low gpudirect-missing"},
          {"Couldn't register MR|Couldn't allocate MR|failed to register address|"
           "Unable to register memory|Unable to register MR|Failed to register memory 0x|"
           "Call to ibv_reg_mr failed with|DAT_INSUFFICIENT_RESOURCES|mem registration failed|"
           "fi_mr_reg failed|Failed to register mr",
           effect, "memlock-low gpudirect-missing mtt-low"},
          {"Unable to register memory (type = 2) ... Invalid argument",
           error,
           {"gpudirect-missing", "libfabric refused to register GPU memory", "",
            "upgrade libfabric: NCCL from 2.19 needs that of EFA installer 1.29.1 or later; until "
            "then set FI_EFA_SET_CUDA_SYNC_MEMOPS=0"}},
          {"failed to register address ... (host)", hint, "gpudirect-missing"},
          {"Memlock limit: unlimited", hint},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::qp_failed,
         {{"ibv_create_qp|ibv_create_srq|mlx5dv_create_qp|devx_obj_create(QP) ... failed", effect,
           "memlock-low"},
          {"Call to ibv_create_qp failed with", effect, "memlock-low"},
          {"Couldn't create QP|Failed to create qp|Fail to create qp|"
           "Failed to create a queue pair|failed to create UD QP|failed to create RC QP|"
           "allocate endpoint. RC|enable endpoint. RC|WARN NET/OFI Creating new endpoint|"
           "qp creation failed|Unable to create QP|Unable to create qpair",
           effect, "memlock-low"},
          {"create UD QP ... Operation not supported",
           error,
           {"", "the adapter has no datagrams, which UCX needs; Azure's MANA is one such", "user",
            "keep UCX off that adapter with UCX_NET_DEVICES, or set UCX_TLS=tcp,sm,self"}},
          {"cannot allocate mlx5dv_devx_uar",
           error,
           {"", "the adapter has no doorbell page left for another queue pair", "user",
            "ask for fewer, with NVSHMEM_IBGDA_NUM_RC_PER_PE or DeepEP's num_qps_per_rank, or have "
            "the adapter's BAR enlarged"}},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::port_down,
         {{"async event|async fatal event|async error event ... port error", warning,
           "link-flapping link-interrupted"},
          {"rdma_context.cpp|topology.cpp ... port not active|has no active ports", fallback,
           "no-subnet-manager"},
          {"no active ports detected|No active HCAs found|could not find active port|"
           "no hfi units are active|Couldn't get lid for unit|Couldn't get lid&gid",
           warning, "no-subnet-manager"},
          {"Port number ... state is Down", error, "no-subnet-manager"},
          {"hfi_userinit|ipath_userinit ... Network is down", error, "no-subnet-manager"}}},
        {Code::no_subnet_manager, {{"PORT_INIT (2)|State: Initializing", hint}}},
        {Code::mtt_low, {{"registering part of your physical memory", warning}}},
        {Code::shm_low,
         {{"Error while creating shared memory segment|failed to extend /dev/shm", error,
           "nofile-low"},
          {"posix_fallocate failed|/dev/shm|unable to write to file </torch_ ... "
           "No space left on device"},
          {"Not enough memory to write total of|if there is not enough space for|"
           "insufficient shared memory (shm)|out of shared memory. Please"}}},
        {Code::nofile_low,
         {{"Too many open files|limit on number of files a process can open|"
           "limit on number of pipes a process can open|"
           "limit on number of network connections a process"},
          {"Error while creating shared memory segment ... Too many open files"}}},
        {Code::gpudirect_missing,
         {{"Couldn't enable GPUDirect RDMA|Peermem is not supported|'nv_peer_mem' not loaded|"
           "required for GPU RDMA without nvidia-peermem"},
          {"reg_mr|register memory|mem registration failed ... Bad address",
           error,
           {"mr-failed", "the adapter could not reach some memory, which is most likely a GPU's",
            "",
            "if it is, load nvidia_peermem, or use a driver, a kernel and a library that have "
            "dma-buf"}},
          {"ibv_reg_dmabuf_mr ... failed ... Invalid argument|not supported", error, "mr-failed"},
          {"Unable to register memory (type = 2) ... not supported", error, "mr-failed"},
          {"failed to register address ... (cuda)|(rocm)", hint, "mr-failed"},
          {"neither nv_peer_mem, or nvidia_peermem|cannot allocate buffer on the specified memory",
           complaint},
          {"cudaHostRegister with IoMemory failed",
           hint,
           {"no-adapter", "the GPU may not ring the adapter's doorbell, as IBGDA needs", "",
            "load the nvidia module with NVreg_RegistryDwords=\"PeerMappingOverride=1;\", or "
            "install GDRCopy"}},
          {"VRAM memory is detected as host by UCX",
           error,
           {"", "NIXL's UCX cannot use GPU memory", "user",
            "use a UCX that was built with CUDA or ROCm, and leave cuda_copy or rocm_copy in "
            "UCX_TLS"}},
          {"Requires hfi1 driver with GPU-Direct|CUDA version of hfi1 driver is loaded",
           error,
           {"", "only one of PSM2 and its driver was built for GPUs", "",
            "install the CUDA builds of both, or of neither"}},
          {"NET/IB ... GPU Direct RDMA Disabled for HCA", fallback}}},
        {Code::acs_enabled,
         {{"Got completion ... with error 4, opcode|status=4 |_ERR(4)", error,
           "gpudirect-missing"}}},
    };
}

}  // namespace ibp::explain::table
