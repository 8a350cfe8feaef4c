// What libraries print for a fault of the job's settings, of an address or of a link.

#include "explain/fragments.h"

namespace ibp::explain::table {

std::vector<CodeFragments> network_fragments() {
    constexpr Meaning no_path = undecided(
        "no-adapter port-down env-no-such-device env-no-such-interface provider-missing "
        "library-missing device-denied default-gid-prefix container-no-rdma",
        "two ranks have no transport in common");
    constexpr Meaning no_connection =
        undecided("env-bad-gid roce-no-address mixed-link-layers env-bad-pkey link-unreachable",
                  "a queue pair could not be connected to its peer",
                  "on RoCE, see that both ports have an address and a route, and that the job's "
                  "GID index names that address; keep the job off ports of another kind");
    constexpr Meaning no_answer = {
        "link-errors fabric-split env-bad-gid mixed-link-layers roce-no-address port-down "
        "link-flapping link-mtu loopback-failed rails-isolated path-lossy link-lossy "
        "roce-shared-subnet link-interrupted"};
    constexpr Meaning no_answer_on_efa = {
        "fabric-split", "", "",
        "on EFA, see that the security group allows all traffic to and from itself, and that the "
        "instances share a subnet"};
    constexpr Meaning deepep_waited = {
        "",
        "DeepEP waited in vain for RDMA traffic, as it does for a broken path and for a stuck rank",
        "",
        "test the traffic between the nodes; if it passes, check NVSHMEM_HCA_LIST, "
        "NVSHMEM_IB_GID_INDEX and NVSHMEM_IB_TRAFFIC_CLASS"};
    return {
        {Code::roce_no_address,
         {{"ibv_modify_qp|ibv_create_ah ... failed ... Invalid argument|No data available|"
           "No such device|Cannot assign requested|Network is unreachable",
           error, no_connection},
          {"No suitable GID found", complaint, "env-bad-gid"},
          {"ibv_modify_qp failed ... Connection timed out ... local GID fe80:|local GID ::,", error,
           "env-bad-gid link-unreachable"},
          {"Failed to modify QP|error modifing QP|error modifying QP ... RTR", effect,
           no_connection},
          {"modify for INIT2RTR_QP|Unable to create ah|Unable to set qp to state R2R|"
           "ibv_modify_qp init2rtr",
           effect, no_connection},
          {"Got completion ... error 12,|status=12 |_ERR(12) ... localGid fe80:", silence,
           "env-bad-gid link-unreachable"}}},
        {Code::env_disables_rdma,
         {{"NCCL_IB_DISABLE set by environment to  ... {1-}", fallback},
          {"NCCL_NET set by environment to Socket", fallback},
          {"WARN Error: network ... not found", effect, "no-adapter"},
          {"Using network Socket", fallback, no_device},
          {"transport 'rc|transport 'dc|transport 'ud|transport 'ib|transports 'rc|transports 'dc|"
           "transports 'ud|transports 'ib ... not available",
           warning,
           "no-adapter port-down device-node-missing provider-missing env-no-such-device "
           "device-denied memlock-low open-failed cgroup-limit container-no-rdma"},
          {"no active messages transport to|unable to reach each other for", effect, no_path}}},
        {Code::env_no_such_device,
         {{"network device ... not available, please use", warning},
          {"network device ... is not available|are not available ... "
           "please use one or more of ... :1'(",
           warning, "port-down env-disables-rdma"},
          {"nonexistent OpenFabrics devices|Nonexistent entities|No matched device found|"
           "find user specified HCA name",
           warning, "env-disables-rdma"},
          {"Requested IB device not found|the user requested for is not available", error,
           "env-disables-rdma"},
          {"transport/ibverbs/device.cc ... Unable to find device named", error,
           "no-adapter device-denied"},
          {"NCCL_IB_HCA set to ... _|:|,|^|ib|eth|mlx", hint,
           undecided("", "the job names its devices, and found none that it could use")}}},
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
          {"Connect to 169.254.|Connect to 192.168.122.1|Connect to fe80: ... < ... failed|"
           "returned",
           silence},
          {"Connect to 172.17.0. ... < ... connection abort|No route to host|timed out", silence},
          {"connectFullMesh failed|SO_ERROR: |gloo/transport/tcp ... remote=[127.|"
           "remote=[169.254.|connect [127.|] no error",
           silence}}},
        {Code::env_bad_gid,
         {{"invalid gid[|GID index that was too large|GID is NULL, please check", error,
           "roce-no-address"},
          {"ibv_modify_qp failed ... No data available ... local GID ::,", error,
           "roce-no-address"},
          // An empty entry reads as zeros, so this is an index past the end of the table.
          {"ibv_query_gid(dev=|Call to ibv_query_gid ... failed", effect, "open-failed"},
          {"NCCL_IB_GID_INDEX set by environment to |_IB_GID_INDEX=|MC_GID_INDEX= ... {0-}",
           hint}}},
        {Code::env_bad_pkey,
         {{"unable to find specified pkey|there is no valid pkey to use|"
           "please use PSM2_PKEY to specify a valid pkey"},
          {"requested pkey 0x ... is invalid"},
          {"NCCL_IB_PKEY set by environment|_IB_PKEY=", hint}}},
        {Code::default_gid_prefix, {{"default subnet GID prefix", hint}}},
        {Code::dat_conf_stale,
         {{"DAT: library load failure|DAT_NAME_NOT_REGISTERED|cannot open dynamic library libdat",
           fallback, "no-adapter"},
          {"open_hca: ... getaddr_netdev ERROR|not found|rdma_bind ERR", fallback, "no-adapter"}}},
        {Code::mixed_link_layers,
         {{"Try selecting NICs of only one link type|Attempted to connect incompatible devices|"
           "device is incompatible with the local|Attempted to merge incompatible|"
           "two different OpenFabrics transport types"},
          {"NET/IB : Using [ ... /IB ... /RoCE", hint},
          {"NET/IB : Using [ ... /RoCE ... /IB", hint}}},
        {Code::rdma_cm_missing,
         {{"rdma_create_event_channel ... failed|No such", fallback, "no-adapter"},
          {"No OpenFabrics connection schemes reported", fallback,
           undecided("roce-no-address memlock-low",
                     "Open MPI's openib has no way to connect over a port",
                     "use UCX, or on RoCE give the port an address and set "
                     "btl_openib_cpc_include=rdmacm")},
          {"librdmacm: ... read ABI version|unable to open RDMA device|"
           "unable to get RDMA device list",
           fallback, "no-adapter"}}},
        {Code::link_unreachable,
         {{"Got completion ... error 12|status=12|_ERR(12)", silence, no_answer},
          {"transport retry count|InfiniBand retry count|status RETRY EXCEEDED ERROR|"
           "IBV_WC_RETRY_EXC_ERR|wc.status=12|DTO completion ERR: status 12|"
           "ibv_poll_cq failed, status: 12",
           silence, no_answer},
          {"unhandled timeout error|transport error: Endpoint timeout|Detected connection timeout",
           silence, no_answer},
          {"Unresponsive receiver|Unresponsive remote|Unreachable remote", silence,
           no_answer_on_efa},
          {"insert remote address into address vector|the security group on either", effect,
           no_answer_on_efa},
          {"Trying to connect to a HFI ... on a different subnet", error, "fabric-split"},
          {"net bw: mode=same ... tool run failed|tool run timed out", warning, no_answer},
          {"RDMA CM returned an event error|RDMA_CM_EVENT_ADDR_ERROR|RDMA_CM_EVENT_ROUTE_ERROR|"
           "RDMA_CM_EVENT_UNREACHABLE",
           effect, "roce-no-address fabric-split"},
          {"ibv_modify_qp|ibv_create_ah|modify QP to RTR|error modifying QP to RTR ... "
           "Connection timed out|No route to host",
           effect, "roce-no-address env-bad-gid fabric-split rails-isolated"},
          {"ibv_modify_qp failed ... Connection timed out ... local GID ::ffff:", effect,
           "rails-isolated fabric-split"},
          {"ibv_modify_qp failed|Neigh resolution process failed", effect, no_connection},
          {"no active messages transport to ... rc_verbs/|rc_mlx5/|ud_verbs/|ud_mlx5/|"
           "dc_mlx5/ ... unreachable",
           effect, "mixed-link-layers env-bad-gid fabric-split"}}},
        {Code::link_flapping, {{"async event|async error event ... port active", hint}}},
        {Code::rails_isolated,
         {{"net bw: mode=cross ... tool run failed|tool run timed out", warning,
           "link-unreachable"}}},
        {Code::link_slow, {{"net bw:  ... Gbit/s, >30% off median", warning}}},
        {Code::rdma_error,
         // Work also ends so when the peer's rank has died.
         {{"Got completion|Got ibdevx completion ... error|status=", silence},
          {"(synd 0x|Got CQE with error|ibv_poll_cq failed|Process failed for slice|"
           "error polling LP CQ|error polling HP CQ|\"receiver not ready\" retry|"
           "Work Request Flushed",
           silence},
          {"completed with error. RC|completed with error: err", silence, no_answer_on_efa},
          {"DeepEP error: timeout (dispatch CPU)", silence, deepep_waited},
          {"DeepEP  ... RDMA sender|RDMA receiver|(RDMA check)|(RDMA meta)|scale-out wait", silence,
           deepep_waited},
          {"receive queue configuration for the OpenFabrics",
           error,
           {"", "two nodes have adapters for which openib makes different queues", "user",
            "give all nodes the same btl_openib_receive_queues, or use UCX"}},
          {"failed|failure|Fail to| error|error |error:|[error|fatal:|fatal |cannot|can't |"
           "couldn't|could not|unable to|timed out|refused|denied|rejected|exceeded|invalid|"
           "unsupported|not supported|non-zero status|NULL value|NCCL WARN",
           Weight::unknown}}},
    };
}

}  // namespace ibp::explain::table
