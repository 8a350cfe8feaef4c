#include "probe/verbs/endpoint.h"

#include <endian.h>

#include "model/libraries.h"

namespace ibp {
namespace {

constexpr unsigned full_member = 0x8000;
// An address vector has one byte for the index.
constexpr int max_gids = 256;

Gid bytes_of(const ibv_gid& gid) {
    Gid bytes{};
    std::copy(std::begin(gid.raw), std::end(gid.raw), bytes.begin());
    return bytes;
}

bool is_empty(const ibv_gid& gid, bool on_ethernet) {
    return classify_gid(bytes_of(gid), on_ethernet) == GidKind::empty;
}

// The LID by which InfiniBand routers know a port from other subnets; 0 if it has none.
std::uint16_t floating_lid(std::uint64_t prefix) {
    return static_cast<std::uint16_t>(prefix >> 16);
}

// `masks` say which of the attributes each change of state takes.
int move_to_ready(const Verbs& verbs, ibv_qp* qp, ibv_qp_attr attributes,
                  const std::array<int, 3>& masks) {
    constexpr std::array states{IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};
    for (std::size_t i = 0; i < states.size(); ++i) {
        attributes.qp_state = states.at(i);
        const int error = verbs.modify_qp(qp, &attributes, IBV_QP_STATE | masks.at(i));
        if (error != 0) return error;
    }
    return 0;
}

}  // namespace

Endpoint::Endpoint(const Verbs& verbs, const Tree& tree, ibv_context* context, int port,
                   const AddressWishes& wishes)
    : can_connect(context->device->transport_type == IBV_TRANSPORT_IB),
      verbs_(verbs),
      context_(context),
      folder_(port_folder(context->device->name, port)),
      port_(static_cast<std::uint8_t>(port)) {
    ibv_port_attr attributes{};
    if (context->device->transport_type == IBV_TRANSPORT_IWARP) {
        obstacle = "iWARP connects only through rdma_cm";
        return;
    }
    auto* compatible = reinterpret_cast<_compat_ibv_port_attr*>(&attributes);
    if (verbs.query_port(context, port_, compatible) != 0 || attributes.active_mtu < IBV_MTU_256) {
        obstacle = "its attributes cannot be read";
        return;
    }
    ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
    always_global_ = ethernet || !can_connect || (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
    address.lid = attributes.lid;
    address.mtu = static_cast<std::uint16_t>(128U << std::min(attributes.active_mtu, IBV_MTU_4096));
    choose_gid(tree, attributes, wishes);
    if (obstacle.empty()) choose_key(attributes, wishes);
    if (obstacle.empty() && !always_global_ && address.lid == 0) obstacle = "it has no LID";
    if (!can_connect) return;
    choice.service_level = wishes.service_level;
    const std::string vendor_file =
        device_folder(context->device->name) + "/tc/" + std::to_string(port) + "/traffic_class";
    const bool own = wishes.own_traffic_class && ethernet && is_roce_v2(tree, choice.gid_index);
    choice.traffic_class = traffic_class_of(wishes, own, own ? tree.value(vendor_file) : "");
}

ibv_gid Endpoint::gid_at(int index) const {
    ibv_gid gid{};
    const bool known = index < max_gids && verbs_.query_gid(context_, port_, index, &gid) == 0;
    return known ? gid : ibv_gid{};
}

unsigned Endpoint::key_at(int index) const {
    __be16 key = 0;
    return verbs_.query_pkey(context_, port_, index, &key) == 0 ? be16toh(key) : 0;
}

void Endpoint::lack(const std::optional<Forced>& forced, const std::string& what) {
    misdirected = forced.has_value();
    obstacle = forced ? forced->by + " names no " + what + " that it has" : "it has no " + what;
}

bool Endpoint::is_roce_v2(const Tree& tree, int index) const {
    return tree.value(folder_ + "/gid_attrs/types/" + std::to_string(index)) == "RoCE v2";
}

// It reads no further than to an entry that no later one could beat.
int Endpoint::search_gid(const Tree& tree, int count, const AddressWishes& wishes) const {
    std::vector<RoceGid> table;
    for (int index = 0; index < std::min(count, max_gids); ++index) {
        const Gid gid = bytes_of(gid_at(index));
        const GidKind kind = classify_gid(gid, true);
        if (kind == GidKind::empty) continue;
        table.push_back({index, to_text(gid), is_roce_v2(tree, index)});
        const bool ideal = kind == (wishes.ipv6 ? GidKind::routable : GidKind::ipv4) &&
                           table.back().v2 == (wishes.roce_version == 2);
        if (ideal && index > 0 && own_roce_gid(wishes, table) == index) break;
    }
    return own_roce_gid(wishes, table);
}

void Endpoint::choose_gid(const Tree& tree, const ibv_port_attr& attributes,
                          const AddressWishes& wishes) {
    std::optional<Forced> forced;
    if (can_connect) forced = ethernet ? wishes.roce_gid_index : wishes.infiniband_gid_index;
    // Images for RoCE often set it. UCX then leaves the port alone, and NCCL uses it all the same.
    if (forced && !ethernet && is_empty(gid_at(forced->value), false)) forced.reset();
    int index = 0;
    if (forced) {
        index = forced->value;
        forced_by.push_back(forced->by);
    } else if (ethernet) {
        index = search_gid(tree, attributes.gid_tbl_len, wishes);
    } else if (can_connect && attributes.gid_tbl_len > 1) {
        // Where routers join subnets, the second GID is the one that they route.
        const ibv_gid second = gid_at(1);
        if (!is_empty(second, false) && floating_lid(be64toh(second.global.subnet_prefix)) != 0) {
            index = 1;
        }
    }
    const ibv_gid gid = index < attributes.gid_tbl_len ? gid_at(index) : ibv_gid{};
    if (is_empty(gid, ethernet)) return lack(forced, ethernet && !forced ? "IP address" : "GID");
    choice.gid_index = static_cast<std::uint8_t>(index);
    if (ethernet) {
        interface = printable(tree.value(folder_ + "/gid_attrs/ndevs/" + std::to_string(index)));
    }
    address.gid_high = be64toh(gid.global.subnet_prefix);
    address.gid_low = be64toh(gid.global.interface_id);
}

void Endpoint::choose_key(const ibv_port_attr& attributes, const AddressWishes& wishes) {
    const auto index_for = [&](const AddressWishes& wanted) {
        return own_key_index(wanted, ethernet, attributes.pkey_tbl_len,
                             [&](int index) { return static_cast<int>(key_at(index)); });
    };
    std::optional<Forced> forced;
    if (can_connect) forced = wishes.key_index || ethernet ? wishes.key_index : wishes.key;
    if (forced) forced_by.push_back(forced->by);
    const int index = index_for(can_connect ? wishes : AddressWishes());
    // Two limited members cannot talk, so a port with no other key is not meant for jobs.
    if (!forced && key_at(std::max(index_for(AddressWishes()), 0)) <= full_member) {
        return lack(forced, "full membership of a partition");
    }
    if (index < 0) return lack(forced, "partition key");
    choice.key_index = static_cast<std::uint16_t>(index);
    choice.key = static_cast<std::uint16_t>(key_at(index) & ~full_member);
}

ibv_ah_attr Endpoint::route_to(const Address& peer) const {
    ibv_ah_attr route{};
    route.port_num = port_;
    route.sl = choice.service_level;
    route.dlid = peer.lid;
    const bool other_subnet = !ethernet && can_connect &&
                              static_cast<std::uint16_t>(peer.gid_high ^ address.gid_high) != 0;
    if (other_subnet && floating_lid(peer.gid_high) != 0) route.dlid = floating_lid(peer.gid_high);
    if (!always_global_ && !other_subnet) return route;
    route.is_global = 1;
    route.grh.dgid.global.subnet_prefix = htobe64(peer.gid_high);
    route.grh.dgid.global.interface_id = htobe64(peer.gid_low);
    route.grh.sgid_index = choice.gid_index;
    route.grh.hop_limit = 255;
    route.grh.traffic_class = choice.traffic_class;
    return route;
}

int Endpoint::open_for_datagrams(ibv_qp* qp, std::uint32_t queue_key) const {
    ibv_qp_attr attributes{};
    attributes.port_num = port_;
    attributes.pkey_index = choice.key_index;
    attributes.qkey = queue_key;
    return move_to_ready(verbs_, qp, attributes,
                         {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN});
}

int Endpoint::connect(ibv_qp* qp, const Address& peer, std::uint32_t peer_queue, Retries retries,
                      unsigned remote_access) const {
    ibv_qp_attr attributes{};
    attributes.port_num = port_;
    attributes.pkey_index = choice.key_index;
    attributes.qp_access_flags = remote_access;
    attributes.ah_attr = route_to(peer);
    int mtu = IBV_MTU_4096;
    while (mtu > IBV_MTU_256 && 128 << mtu > std::min(address.mtu, peer.mtu)) --mtu;
    attributes.path_mtu = static_cast<ibv_mtu>(mtu);
    attributes.dest_qp_num = peer_queue;
    attributes.min_rnr_timer = 12;
    attributes.timeout = retries.timeout;
    attributes.retry_cnt = retries.count;
    attributes.rnr_retry = retries.count;
    return move_to_ready(verbs_, qp, attributes,
                         {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
                          IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                          IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                              IBV_QP_MAX_QP_RD_ATOMIC});
}

Gid gid_of(const Address& address) {
    ibv_gid gid{};
    gid.global = {htobe64(address.gid_high), htobe64(address.gid_low)};
    return bytes_of(gid);
}

ibv_sge span_of(const ibv_mr* region, std::size_t offset, std::size_t size) {
    return {reinterpret_cast<std::uintptr_t>(region->addr) + offset,
            static_cast<std::uint32_t>(size), region->lkey};
}

ibv_send_wr send_request(ibv_sge& from, std::uint64_t id) {
    ibv_send_wr request{};
    request.wr_id = id;
    request.sg_list = &from;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SIGNALED;
    return request;
}

int post(ibv_qp* qp, ibv_send_wr request) {
    ibv_send_wr* bad = nullptr;
    return ibv_post_send(qp, &request, &bad);
}

int post(ibv_qp* qp, ibv_recv_wr request) {
    ibv_recv_wr* bad = nullptr;
    return ibv_post_recv(qp, &request, &bad);
}

}  // namespace ibp
