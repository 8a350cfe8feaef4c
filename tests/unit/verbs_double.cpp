#include "verbs_double.h"

#include <arpa/inet.h>

#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace ibp {
namespace {

struct Cq : ibv_cq {
    std::deque<std::pair<ibv_wc, std::uint32_t>> done;  // with the queue pair whose send it was
};
struct Ah : ibv_ah {
    ibv_ah_attr route;
};
struct Qp : ibv_qp {
    ibv_qp_cap cap;
    ibv_qp_attr attributes;
    std::uint32_t sends = 0;  // whose completions have not been polled
    std::deque<std::pair<std::uint64_t, std::vector<ibv_sge>>> receives;
};

VerbsDouble* current = nullptr;
std::mutex mutex;
std::map<std::uint32_t, Qp*> queue_pairs;

DoubleAdapter& adapter_of(const ibv_context* context) {
    return *reinterpret_cast<DoubleAdapter*>(context->device);
}

std::size_t index_of(const DoubleAdapter& adapter) {
    return static_cast<std::size_t>(&adapter - current->adapters.data());
}

// Nothing is given back, since a run releases nothing before its end.
bool lock_memory(DoubleAdapter& adapter, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    errno = ENOMEM;
    adapter.locked_bytes += (bytes + 4095) / 4096 * 4096;
    return adapter.locked_bytes <= adapter.lockable_bytes;
}

std::size_t queue_bytes(std::size_t entries) {
    std::size_t slots = 1;
    while (slots < entries) slots *= 2;
    return slots * 64;
}

ibv_gid gid_of(const DoubleAdapter& adapter, std::size_t index) {
    ibv_gid gid{};
    if (index < adapter.gids.size()) inet_pton(AF_INET6, adapter.gids[index].c_str(), gid.raw);
    return gid;
}

bool is_addressed(const DoubleAdapter& from, const DoubleAdapter& to, const ibv_ah_attr& route) {
    const bool infiniband = from.port.link_layer == IBV_LINK_LAYER_INFINIBAND;
    if (infiniband && route.dlid != to.port.lid) return false;
    if (route.is_global == 0) return infiniband && (from.port.flags & IBV_QPF_GRH_REQUIRED) == 0;
    const ibv_gid source = gid_of(from, route.grh.sgid_index);
    for (std::size_t index = 0; index < to.gids.size(); ++index) {
        if (std::memcmp(gid_of(to, index).raw, route.grh.dgid.raw, sizeof source) != 0) continue;
        return source.global.subnet_prefix == route.grh.dgid.global.subnet_prefix;
    }
    return false;
}

int resolve(const ibv_context* context, const ibv_ah_attr& route) {
    const DoubleAdapter& from = adapter_of(context);
    if (from.port.link_layer != IBV_LINK_LAYER_ETHERNET) return 0;
    if (route.is_global == 0) return EINVAL;
    const bool answered = !current->arp || any(current->adapters, [&](const DoubleAdapter& to) {
        return is_addressed(from, to, route) && current->arp(index_of(from), index_of(to));
    });
    if (answered) return 0;
    std::this_thread::sleep_for(current->arp_time);
    return ETIMEDOUT;
}

// The queue pair that the packet comes to, if any.
Qp* destination(const Qp& qp, const ibv_send_wr& request) {
    const bool datagram = qp.qp_type == IBV_QPT_UD;
    const auto found =
        queue_pairs.find(datagram ? request.wr.ud.remote_qpn : qp.attributes.dest_qp_num);
    if (found == queue_pairs.end() || found->second->state != IBV_QPS_RTS) return nullptr;
    Qp& peer = *found->second;
    const DoubleAdapter& from = adapter_of(qp.context);
    const DoubleAdapter& to = adapter_of(peer.context);
    const unsigned own_key = from.keys.at(qp.attributes.pkey_index);
    const unsigned peer_key = to.keys.at(peer.attributes.pkey_index);
    const std::size_t length = request.sg_list->length;
    const std::size_t packet =
        datagram ? length : std::min<std::size_t>(length, 128U << qp.attributes.path_mtu);
    const ibv_ah_attr& route =
        datagram ? static_cast<Ah*>(request.wr.ud.ah)->route : qp.attributes.ah_attr;
    const DoublePacket sent{index_of(from),          index_of(to), packet, datagram,
                            route.grh.traffic_class, qp.qp_num};
    const bool arrives = is_addressed(from, to, route) && peer.qp_type == qp.qp_type &&
                         ((own_key ^ peer_key) & 0x7fff) == 0 &&
                         ((own_key | peer_key) & 0x8000) != 0 &&
                         (!datagram || request.wr.ud.remote_qkey == peer.attributes.qkey) &&
                         packet <= 128U << std::min(from.port.active_mtu, to.port.active_mtu) &&
                         (!current->cables || current->cables(sent));
    return arrives ? &peer : nullptr;
}

void complete(ibv_cq* cq, std::uint64_t id, bool good, std::size_t size, std::uint32_t sender = 0) {
    ibv_wc& done = static_cast<Cq*>(cq)->done.emplace_back(ibv_wc{}, sender).first;
    done.wr_id = id;
    done.status = good ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR;
    done.byte_len = static_cast<std::uint32_t>(size);
}

// NOLINTBEGIN(performance-no-int-to-ptr): verbs passes addresses as numbers
int post_send(ibv_qp* base, ibv_send_wr* request, ibv_send_wr** /*bad*/) {
    const std::lock_guard lock(mutex);
    if (base->state != IBV_QPS_RTS) return EINVAL;
    Qp& qp = *static_cast<Qp*>(base);
    if (qp.sends == qp.cap.max_send_wr) return ENOMEM;
    ++qp.sends;
    const bool datagram = base->qp_type == IBV_QPT_UD;
    Qp* peer = destination(qp, *request);
    if (request->opcode == IBV_WR_RDMA_WRITE) {
        complete(
            base->send_cq, request->wr_id,
            peer != nullptr && (peer->attributes.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0, 0,
            qp.qp_num);
        return 0;
    }
    const bool arrives = peer != nullptr && !peer->receives.empty();
    complete(base->send_cq, request->wr_id, datagram || arrives, 0, qp.qp_num);
    if (!arrives) return 0;
    std::string bytes(datagram ? 40 : 0, 'g');
    bytes.append(reinterpret_cast<const char*>(request->sg_list->addr), request->sg_list->length);
    std::size_t copied = 0;
    for (const ibv_sge& part : peer->receives.front().second) {
        copied += bytes.copy(reinterpret_cast<char*>(part.addr), part.length, copied);
    }
    complete(peer->recv_cq, peer->receives.front().first, copied == bytes.size(),
             copied | adapter_of(peer->context).vlan_in_length << 16);
    peer->receives.pop_front();
    return 0;
}
// NOLINTEND(performance-no-int-to-ptr)

int post_recv(ibv_qp* base, ibv_recv_wr* request, ibv_recv_wr** /*bad*/) {
    const std::lock_guard lock(mutex);
    Qp& qp = *static_cast<Qp*>(base);
    if (qp.state == IBV_QPS_RESET || request->num_sge > static_cast<int>(qp.cap.max_recv_sge)) {
        return EINVAL;
    }
    if (qp.receives.size() == qp.cap.max_recv_wr) return ENOMEM;
    qp.receives.emplace_back(request->wr_id,
                             std::vector(request->sg_list, request->sg_list + request->num_sge));
    return 0;
}

int poll_cq(ibv_cq* cq, int most, ibv_wc* into) {
    const std::lock_guard lock(mutex);
    auto& done = static_cast<Cq*>(cq)->done;
    if (done.size() > static_cast<std::size_t>(cq->cqe)) return -EOVERFLOW;
    int count = 0;
    for (; count < most && !done.empty(); done.pop_front()) {
        into[count++] = done.front().first;
        if (queue_pairs.count(done.front().second) > 0) --queue_pairs[done.front().second]->sends;
    }
    return count;
}

ibv_cq* create_cq(ibv_context* context, int entries, void* /*user*/, ibv_comp_channel* /*channel*/,
                  int /*vector*/) {
    errno = EINVAL;
    if (entries < 1 || entries > adapter_of(context).max_cqe ||
        !lock_memory(adapter_of(context), queue_bytes(static_cast<std::size_t>(entries) + 1))) {
        return nullptr;
    }
    auto* cq = new Cq{};
    cq->context = context;
    cq->cqe = entries;
    return cq;
}

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* wanted) {
    DoubleAdapter& adapter = adapter_of(pd->context);
    const ibv_qp_cap& cap = wanted->cap;
    errno = EOPNOTSUPP;
    if (wanted->qp_type == IBV_QPT_RC ? adapter.device.transport_type != IBV_TRANSPORT_IB
                                      : adapter.lacks_datagrams) {
        return nullptr;
    }
    errno = EINVAL;
    if (static_cast<int>(std::max(cap.max_send_wr, cap.max_recv_wr)) > adapter.max_qp_wr ||
        std::max(cap.max_send_sge, cap.max_recv_sge) > 2 ||
        !lock_memory(adapter, queue_bytes(cap.max_send_wr) + queue_bytes(cap.max_recv_wr))) {
        return nullptr;
    }
    const std::lock_guard lock(mutex);
    auto* qp = new Qp{};
    qp->context = pd->context;
    qp->send_cq = wanted->send_cq;
    qp->recv_cq = wanted->recv_cq;
    qp->qp_type = wanted->qp_type;
    qp->cap = cap;
    qp->qp_num = static_cast<std::uint32_t>(index_of(adapter)) << 16 | ++adapter.last_queue_pair;
    return queue_pairs[qp->qp_num] = qp;
}

// What a change into that state must set, and what else it may, by the InfiniBand specification.
std::pair<int, int> masks_of(bool datagram, ibv_qp_state from, ibv_qp_state to) {
    const int key = datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
    const int place = IBV_QP_PKEY_INDEX | IBV_QP_PORT | key;
    if (to == IBV_QPS_INIT) return {from == IBV_QPS_RESET ? place : 0, place};
    if (to == IBV_QPS_RTR) {
        const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        return {datagram ? 0 : path, IBV_QP_PKEY_INDEX | key};
    }
    const int retries =
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    return {IBV_QP_SQ_PSN | (datagram ? 0 : retries), key};
}

int modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
    const bool again = qp->state == IBV_QPS_INIT && attributes->qp_state == IBV_QPS_INIT;
    const auto [needed, allowed] =
        masks_of(qp->qp_type == IBV_QPT_UD, qp->state, attributes->qp_state);
    if ((attributes->qp_state != qp->state + 1 && !again) ||
        (mask & ~allowed) != ((needed | IBV_QP_STATE) & ~allowed) || (mask & needed) != needed ||
        attributes->port_num != 1 ||
        attributes->pkey_index >= adapter_of(qp->context).keys.size()) {
        return EINVAL;
    }
    if ((mask & IBV_QP_AV) != 0) {
        if (const int error = resolve(qp->context, attributes->ah_attr)) return error;
    }
    const std::lock_guard lock(mutex);
    qp->state = attributes->qp_state;
    static_cast<Qp*>(qp)->attributes = *attributes;
    if (qp->qp_type == IBV_QPT_RC && qp->state == IBV_QPS_RTS) {
        current->connections.push_back(*attributes);
    }
    return 0;
}

ibv_ah* create_ah(ibv_pd* pd, ibv_ah_attr* route) {
    static std::mutex turn;
    std::unique_lock lock(turn, std::defer_lock);
    if (adapter_of(pd->context).resolves_in_turn) lock.lock();
    const int error = resolve(pd->context, *route);
    errno = error;
    return error != 0 ? nullptr : new Ah{{}, *route};
}

ibv_mr* register_memory(ibv_pd* pd, void* address, std::size_t size, int access) {
    DoubleAdapter& adapter = adapter_of(pd->context);
    errno = EINVAL;
    if ((adapter.lacks_relaxed_ordering && access >= 1 << 20) || !lock_memory(adapter, size)) {
        return nullptr;
    }
    const std::lock_guard lock(mutex);
    const bool aligned = reinterpret_cast<std::uintptr_t>(address) % 4096 == 0;
    if ((access & IBV_ACCESS_REMOTE_WRITE) != 0) {
        current->remote_regions.push_back(aligned ? access : 0);
    }
    return new ibv_mr{pd->context, pd, address, size, 0, 1, 2};
}

template <class Real, class Base>
int destroy(Base* object) {
    delete static_cast<Real*>(object);
    return 0;
}

DoubleAdapter adapter_with(int number, std::uint8_t link_layer, Strings gids) {
    DoubleAdapter adapter;
    ("hca" + std::to_string(number)).copy(adapter.device.name, sizeof adapter.device.name - 1);
    adapter.port.active_mtu = IBV_MTU_4096;
    adapter.port.link_layer = link_layer;
    adapter.gids = std::move(gids);
    return adapter;
}

}  // namespace

DoubleAdapter DoubleAdapter::infiniband(int number) {
    DoubleAdapter adapter = adapter_with(number, IBV_LINK_LAYER_INFINIBAND,
                                         {"fe80::c:" + std::to_string(number), "fe80::"});
    adapter.port.lid = static_cast<std::uint16_t>(number);
    return adapter;
}

DoubleAdapter DoubleAdapter::roce(int number) {
    const std::string local = "fe80::c:" + std::to_string(number);
    const std::string routed = "::ffff:10.0.0." + std::to_string(number);
    return adapter_with(number, IBV_LINK_LAYER_ETHERNET,
                        {local, local, routed, routed, "::", "::"});
}

DoubleAdapter DoubleAdapter::efa(int number) {
    DoubleAdapter adapter =
        adapter_with(number, IBV_LINK_LAYER_UNSPECIFIED, {"fe80::c:" + std::to_string(number)});
    adapter.device.transport_type = IBV_TRANSPORT_UNSPECIFIED;
    return adapter;
}

VerbsDouble::VerbsDouble(std::vector<DoubleAdapter> all, Cables passes)
    : adapters(std::move(all)), cables(std::move(passes)) {
    current = this;
    for (DoubleAdapter& adapter : adapters) devices_.push_back(&adapter.device);
    devices_.push_back(nullptr);
    verbs.devices = devices_.data();
    verbs.open_device = [](ibv_device* device) {
        auto* context = new ibv_context{};
        context->device = device;
        context->ops.post_send = post_send;
        context->ops.post_recv = post_recv;
        context->ops.poll_cq = poll_cq;
        return context;
    };
    verbs.query_port = [](ibv_context* context, std::uint8_t /*port*/,
                          _compat_ibv_port_attr* into) {
        const DoubleAdapter& adapter = adapter_of(context);
        ibv_port_attr& port = *reinterpret_cast<ibv_port_attr*>(into) = adapter.port;
        port.gid_tbl_len = static_cast<int>(adapter.gids.size());
        port.pkey_tbl_len = static_cast<std::uint16_t>(adapter.keys.size());
        return 0;
    };
    verbs.query_gid = [](ibv_context* context, std::uint8_t /*port*/, int index, ibv_gid* gid) {
        *gid = gid_of(adapter_of(context), static_cast<std::size_t>(index));
        return 0;
    };
    verbs.query_pkey = [](ibv_context* context, std::uint8_t /*port*/, int index, __be16* key) {
        *key = htons(adapter_of(context).keys.at(static_cast<std::size_t>(index)));
        return 0;
    };
    verbs.alloc_pd = [](ibv_context* context) { return new ibv_pd{context, 0}; };
    verbs.query_device = [](ibv_context* context, ibv_device_attr* most) {
        most->max_cqe = adapter_of(context).max_cqe;
        most->max_qp_wr = adapter_of(context).max_qp_wr;
        return 0;
    };
    verbs.create_cq = create_cq;
    verbs.reg_mr = register_memory;
    verbs.create_ah = create_ah;
    verbs.create_qp = create_qp;
    verbs.modify_qp = modify_qp;
    verbs.destroy_qp = [](ibv_qp* qp) {
        const std::lock_guard lock(mutex);
        queue_pairs.erase(qp->qp_num);
        return destroy<Qp>(qp);
    };
    verbs.close_device = destroy<ibv_context>;
    verbs.dealloc_pd = destroy<ibv_pd>;
    verbs.destroy_cq = destroy<Cq>;
    verbs.dereg_mr = destroy<ibv_mr>;
    verbs.destroy_ah = destroy<Ah>;
    verbs.wc_status_str = [](ibv_wc_status /*status*/) { return "an error"; };
}

VerbsDouble::~VerbsDouble() { current = nullptr; }

}  // namespace ibp
