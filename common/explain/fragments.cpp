#include "explain/signatures.h"

namespace ibp::explain {
namespace {

constexpr Weight error = Weight::error;
constexpr Weight warning = Weight::warning;
constexpr Weight fallback = Weight::fallback;
constexpr Weight effect = Weight::effect;
constexpr Weight silence = Weight::silence;
constexpr Weight hint = Weight::hint;

// Libraries say the same for every reason that a device is not there for them.
constexpr std::string_view no_device =
    "no-adapter device-node-missing port-down provider-missing env-no-such-device "
    "env-disables-rdma library-missing device-denied uverbs-missing driver-missing open-failed "
    "dat-conf-stale rdma-cm-missing cgroup-limit";
constexpr std::string_view no_provider =
    "env-disables-rdma port-down provider-missing env-no-such-device library-missing device-denied "
    "device-node-missing uverbs-missing open-failed";
constexpr std::string_view no_transport =
    "no-adapter port-down device-node-missing provider-missing env-no-such-device device-denied "
    "memlock-low open-failed cgroup-limit";
constexpr std::string_view no_path =
    "no-adapter port-down env-no-such-device env-no-such-interface provider-missing "
    "library-missing device-denied default-gid-prefix";
constexpr std::string_view no_answer =
    "link-errors fabric-split env-bad-gid mixed-link-layers roce-no-address port-down "
    "link-flapping link-mtu loopback-failed";

}  // namespace

const std::vector<CodeFragments>& fragment_table() {
    static const std::vector<CodeFragments> table{
        {Code::memlock_low,
         {{"Please set max locked memory (ulimit -l)|RLIMIT_MEMLOCK too small"},
          {"Warning: RLIMIT_MEMLOCK is ... bytes"},
          {"allocate some locked memory", error, "mr-failed"},
          {"cannot create cq|Failed to create a completion queue", error, "cq-failed"},
          {"create_cq|create cq|open CQ|create completion queue. RC|devx_obj_create(CQ) ... "
           "Cannot allocate memory",
           error, "cq-failed"},
          {"create_qp|create_srq|create qp|enable endpoint|allocate endpoint. RC|"
           "devx_obj_create(QP) ... Cannot allocate memory",
           error, "qp-failed"},
          {"failed to create|Unable to create ... QP | CQ  ... Cannot allocate memory", error,
           "qp-failed cq-failed"},
          {"OFI EP enable failed|OFI endpoint open failed|OFI memory registration failed|OFI event "
           "queue create failed ... Cannot allocate memory",
           effect, "qp-failed cq-failed"},
          {"reg_mr|fi_mr_reg|umem_reg|register memory|register MR|buffer MR on ... "
           "Cannot allocate memory|Operation not permitted",
           error, "mr-failed mtt-low"},
          {"Libfabric error: (-12)", effect, "mr-failed"},
          // Without a reason, as in older releases, the limit is by far the likeliest.
          {"Call to ibv_reg_mr failed|Cannot register vbuf region", effect,
           "mr-failed gpudirect-missing"},
          {"Call to ibv_create_cq failed", effect, "cq-failed"},
          {"Call to ibv_create_qp failed", effect, "qp-failed"},
          {"hfi_userinit|ipath_userinit ... mmap of ... Resource temporarily unavailable"},
          {"Cannot allocate memory (errno=12)|Memlock limit: 65536|Memlock limit: 32768", hint}}},
        {Code::no_adapter,
         {{"NET/IB : No device found|NET/IB: No device found|No IB devices found", fallback,
           no_device},
          {"NET/OFI ... No eligible providers|find any optimal provider|nccl initialization "
           "failed|Only EFA provider",
           fallback, no_device},
          {"Fatal: no RDMA devices found|no hfi units are available|unable to find any relevant "
           "network interfaces",
           fallback, no_device},
          {"NET/OFI ... Selected provider is tcp|Selected provider is sockets", warning, no_device},
          {"network device ... :1' ... not available, please use", warning, no_device},
          {"WARN Error: network IB not found|network IB not found|Failed to initialize any NET "
           "plugin|network AWS Libfabric not found",
           effect, no_provider},
          {"OFI addrinfo() failed|OFI fi_getinfo() fail|fi_getinfo: -61|"
           "fi_getinfo() failed: No data available",
           effect, no_provider},
          {"fi_getinfo(): ... ret=-61", effect, no_provider},
          {"no usable transports/devices|PML ucx cannot be selected|PML cm cannot be selected",
           effect, no_provider},
          {"fabric is not available and fallback fabric|No IB device found|"
           "No ibverbs devices present",
           effect, no_device}}},
        {Code::uverbs_missing,
         {{"Failed to get IB devices list|Failed to get IB device list ... not implemented"},
          {"read uverbs ABI version", fallback, "no-adapter"}}},
        {Code::device_node_missing,
         {{"/dev/hfi1_0 device failed to appear|/dev/ipath device failed to appear", fallback,
           "no-adapter"},
          {"/dev/infiniband/uverbs ... No such file or directory", fallback, "no-adapter"}}},
        {Code::device_denied,
         {{"Call to ibv_open_device failed|NET/IB : Unable to open device", fallback,
           "device-node-missing open-failed"},
          {"ibv_open_device|/dev/infiniband/uverbs|/dev/hfi1 ... Permission denied|"
           "Operation not permitted",
           warning, "device-node-missing"},
          {"Failed to open HCA", effect, "device-node-missing open-failed"}}},
        {Code::library_missing,
         {{"error while loading shared libraries: libibverbs|ImportError: libibverbs|"
           "OSError: libibverbs"},
          {"libibverbs.so.1: cannot open shared object file|Failed to open libibverbs.so",
           fallback}}},
        {Code::provider_missing,
         {{"no userspace device-specific driver found", fallback},
          // Also printed for a card that the job does not need.
          {"does not support the kernel ABI of", hint},
          {"libibverbs: Warning: ... open config directory", fallback},
          {"load driver ... libmlx5|libmlx4|libefa|libbnxt_re|libirdma|libhfi1", hint}}},
        {Code::cgroup_limit,
         {{"ibv_reg_mr|ibv_create_|ibv_alloc_pd|ibv_open_device ... "
           "Resource temporarily unavailable|errno: 11",
           error, "memlock-low"}}},
        {Code::open_failed,
         {{"async event|async fatal event|async error event ... catastrophic error|device fatal"},
          {"assign_context command failed: Device or resource busy"},
          {"ibv_open_device|ibv_alloc_pd|ibv_query_device ... failed", warning,
           "device-denied device-node-missing"},
          {"open a fabric access domain|create domain. RC", warning},
          {"Couldn't get context for|can't open hfi unit|Unable to initialize verbs|Driver "
           "initialization failure on|"
           "PSM2 was unable to open an endpoint|Failed to alloc pd|open AV. RC",
           effect, "memlock-low port-down device-denied device-node-missing no-adapter"}}},
        {Code::cq_failed,
         {{"ibv_create_cq|mlx5dv_create_cq|devx_obj_create(CQ) ... failed", effect, "memlock-low"},
          {"Call to ibv_create_cq failed with", effect, "memlock-low"},
          {"create an internal queue|Couldn't create CQ|failed to create cq|"
           "Unable to create verbs CQ|open CQ. RC|create completion queue. RC",
           effect, "memlock-low qp-failed"},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::mr_failed,
         {{"ibv_reg_mr|ibv_exp_reg_mr ... failed", effect, "memlock-low gpudirect-missing"},
          {"Couldn't register MR|Couldn't allocate MR|failed to register address|"
           "Unable to register memory|Unable to register MR|Failed to register memory 0x|Call to "
           "ibv_reg_mr failed with|DAT_INSUFFICIENT_RESOURCES",
           effect, "memlock-low gpudirect-missing mtt-low"},
          {"Memlock limit: unlimited", hint},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::qp_failed,
         {{"ibv_create_qp|ibv_create_srq|mlx5dv_create_qp|devx_obj_create(QP) ... failed", effect,
           "memlock-low"},
          {"Call to ibv_create_qp failed with", effect, "memlock-low"},
          {"Couldn't create QP|Failed to create qp|Fail to create qp|"
           "Failed to create a queue pair|failed to create UD QP|failed to create RC QP|"
           "allocate endpoint. RC|enable endpoint. RC|WARN NET/OFI Creating new endpoint",
           effect, "memlock-low"},
          {"max locked memory ... -l) unlimited", hint}}},
        {Code::port_down,
         {{"async event|async fatal event|async error event ... port error", warning,
           "link-flapping"},
          {"no active ports detected|No active HCAs found|could not find active port|"
           "no hfi units are active",
           warning, "no-subnet-manager"},
          {"Port number ... state is Down", error, "no-subnet-manager"},
          {"hfi_userinit|ipath_userinit ... Network is down", error, "no-subnet-manager"}}},
        {Code::no_subnet_manager, {{"PORT_INIT (2)|State: Initializing", hint}}},
        {Code::mtt_low, {{"registering part of your physical memory", warning}}},
        {Code::roce_no_address,
         {{"ibv_modify_qp|ibv_create_ah ... failed ... Invalid argument|No data available|"
           "No such device|Cannot assign requested|Network is unreachable",
           error, "env-bad-gid mixed-link-layers env-bad-pkey"},
          {"ibv_modify_qp failed ... Connection timed out ... local GID fe80:|local GID ::,", error,
           "env-bad-gid link-unreachable"},
          {"Failed to modify QP|error modifing QP|error modifying QP ... RTR", effect,
           "env-bad-gid mixed-link-layers"},
          {"Got completion ... error 12,|status=12 |_ERR(12) ... localGid fe80:", silence,
           "env-bad-gid link-unreachable"}}},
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
        {Code::env_disables_rdma,
         {{"NCCL_IB_DISABLE set by environment to 1|NCCL_NET set by environment to Socket",
           fallback},
          {"WARN Error: network ... not found", effect, "no-adapter"},
          {"Using network Socket", fallback, no_device},
          {"transport 'rc|transport 'dc|transport 'ud|transport 'ib|transports 'rc|"
           "transports 'dc|transports 'ud|transports 'ib ... not available",
           warning, no_transport},
          {"no active messages transport to|unable to reach each other for", effect, no_path},
          {"NCCL_IB_HCA set to ... _|:|,|^|ib|eth", hint}}},
        {Code::env_no_such_device,
         {{"network device ... not available, please use", warning},
          {"network device ... is not available|are not available ... "
           "please use one or more of ... :1'(",
           warning, "port-down env-disables-rdma"},
          {"nonexistent OpenFabrics devices|Nonexistent entities", warning, "env-disables-rdma"},
          {"Requested IB device not found|the user requested for is not available", error,
           "env-disables-rdma"},
          {"transport/ibverbs/device.cc ... Unable to find device named", error,
           "no-adapter device-denied"},
          {"NCCL_IB_HCA set to ... _|:|,|^|ib|eth", hint}}},
        {Code::env_no_such_interface,
         {{"no socket interface found|NET/Socket : no interface found|No IP interface found|"
           "No usable listening interface found|verify NCCL_OOB_NET_IFNAME"},
          {"Unable to find address for|Unable to find interface for"},
          {"invalid value was given for btl_tcp_if_include|"
           "invalid value was given for oob_tcp_if_include",
           warning},
          {"None of the TCP networks specified to be included"},
          {"is neither AF_INET(", silence},
          {"WARN Socket creation failed|Net : Socket creation failed ... Address family not",
           silence},
          {"Connect to 169.254.|Connect to 192.168.122.1|Connect to fe80: ... < ... "
           "failed|returned",
           silence},
          {"Connect to 172.17.0. ... < ... connection abort|No route to host|timed out", silence},
          {"connectFullMesh failed|SO_ERROR: |gloo/transport/tcp ... "
           "remote=[127.|remote=[169.254.|connect "
           "[127.|] no error",
           silence}}},
        {Code::env_bad_gid,
         {{"invalid gid[", error, "roce-no-address"},
          // An empty entry reads as zeros, so this is an index past the end of the table.
          {"ibv_query_gid(dev=|Call to ibv_query_gid ... failed", effect, "open-failed"},
          {"NCCL_IB_GID_INDEX set by environment ... to 0|to 1|to 2|to 3|to 4|to 5|to 6|to 7|"
           "to 8|to 9",
           hint},
          {"_IB_GID_INDEX=0|_IB_GID_INDEX=1|_IB_GID_INDEX=2|_IB_GID_INDEX=3|_IB_GID_INDEX=4|"
           "_IB_GID_INDEX=5|_IB_GID_INDEX=6|_IB_GID_INDEX=7",
           hint}}},
        {Code::env_bad_pkey,
         {{"unable to find specified pkey|there is no valid pkey to use|please use PSM2_PKEY to "
           "specify a valid pkey"},
          {"requested pkey 0x ... is invalid"},
          {"NCCL_IB_PKEY set by environment|_IB_PKEY=", hint}}},
        {Code::default_gid_prefix, {{"default subnet GID prefix", hint}}},
        {Code::dat_conf_stale,
         {{"DAT: library load failure|DAT_NAME_NOT_REGISTERED|cannot open dynamic library libdat",
           fallback, "no-adapter"},
          {"open_hca: ... getaddr_netdev ERROR|not found|rdma_bind ERR", fallback, "no-adapter"}}},
        {Code::mixed_link_layers,
         {{"Try selecting NICs of only one link type|Attempted to connect incompatible devices|"
           "device is incompatible with the local"},
          {"NET/IB : Using [ ... /IB ... /RoCE", hint},
          {"NET/IB : Using [ ... /RoCE ... /IB", hint}}},
        {Code::rdma_cm_missing,
         {{"rdma_create_event_channel ... failed|No such", fallback, "no-adapter"},
          {"librdmacm: ... read ABI version|unable to open RDMA device|"
           "unable to get RDMA device list",
           fallback, "no-adapter"}}},
        {Code::link_unreachable,
         {{"Got completion ... error 12,|error 12 |status=12 |_ERR(12)", silence, no_answer},
          {"transport retry count|InfiniBand retry count|status RETRY EXCEEDED ERROR|"
           "IBV_WC_RETRY_EXC_ERR|wc.status=12|DTO completion ERR: status 12",
           silence, no_answer},
          {"unhandled timeout error|transport error: Endpoint timeout", silence, no_answer},
          {"Unresponsive receiver|Unresponsive remote|Unreachable remote", silence, "fabric-split"},
          {"ibv_modify_qp|ibv_create_ah|modify QP to RTR|error modifying QP to RTR ... "
           "Connection timed out|No route to host",
           effect, "roce-no-address env-bad-gid fabric-split"},
          {"ibv_modify_qp failed ... Connection timed out ... local GID ::ffff:", effect,
           "fabric-split"},
          {"Call to ibv_modify_qp failed|Neigh resolution process failed", effect,
           "roce-no-address env-bad-gid"},
          {"no active messages transport to ... rc_verbs/|rc_mlx5/|ud_verbs/|ud_mlx5/|"
           "dc_mlx5/ ... unreachable",
           effect, "mixed-link-layers env-bad-gid fabric-split"}}},
        {Code::link_flapping, {{"async event|async error event ... port active", hint}}},
        {Code::gpudirect_missing,
         {{"Couldn't enable GPUDirect RDMA|Peermem is not supported|'nv_peer_mem' not loaded"},
          {"reg_mr|register memory ... failed|type = 2 ... Bad address", error, "mr-failed"},
          {"ibv_reg_dmabuf_mr failed|Unable to register memory (type = 2) ... Invalid argument|"
           "not supported",
           error, "mr-failed"},
          {"NET/IB ... GPU Direct RDMA Disabled for HCA", fallback}}},
        {Code::acs_enabled,
         {{"Got completion ... with error 4, opcode|status=4 |_ERR(4)", error,
           "gpudirect-missing"}}},
    };
    return table;
}

}  // namespace ibp::explain
