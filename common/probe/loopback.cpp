#include "probe/loopback.h"

#include <endian.h>

#include <thread>

#include "os/deadline.h"

namespace ibp {
namespace {

// The attributes of every state change up to "ready to send".
std::optional<ibv_qp_attr> route_to_self(const Verbs& verbs, ibv_qp* qp, const Port& port) {
    const auto number = static_cast<std::uint8_t>(port.number);
    ibv_port_attr attributes{};
    if (!port.active() || (port.ethernet() && port.address_gid < 0) ||
        verbs.query_port(qp->context, number,
                         reinterpret_cast<_compat_ibv_port_attr*>(&attributes)) != 0) {
        return std::nullopt;
    }
    ibv_qp_attr route{};
    route.port_num = number;
    route.path_mtu = attributes.active_mtu;
    route.dest_qp_num = qp->qp_num;
    route.min_rnr_timer = 12;
    route.timeout = 14;  // 67 ms a try
    route.retry_cnt = 3;
    route.rnr_retry = 3;
    route.ah_attr.port_num = number;
    route.ah_attr.dlid = attributes.lid;
    if (port.ethernet() || (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0) {
        const int index = std::max(port.address_gid, 0);
        route.ah_attr.is_global = 1;
        route.ah_attr.grh.hop_limit = 1;
        route.ah_attr.grh.sgid_index = static_cast<std::uint8_t>(index);
        if (index > UINT8_MAX ||
            verbs.query_gid(qp->context, number, index, &route.ah_attr.grh.dgid) != 0) {
            return std::nullopt;
        }
    }
    constexpr unsigned full_member = 0x8000;
    for (; route.pkey_index < attributes.pkey_tbl_len; ++route.pkey_index) {
        __be16 key = 0;
        if (verbs.query_pkey(qp->context, number, route.pkey_index, &key) == 0 &&
            be16toh(key) > full_member) {
            return route;
        }
    }
    return std::nullopt;
}

void connect(const Verbs& verbs, ibv_qp* qp, ibv_qp_attr route, TrialLog& log) {
    const auto move_to = [&](ibv_qp_state state, int attributes) {
        route.qp_state = state;
        if (const int error = verbs.modify_qp(qp, &route, IBV_QP_STATE | attributes)) {
            log.fail(error);
        }
    };
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move_to(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                             IBV_QP_MAX_QP_RD_ATOMIC);
}

void await_completion(const Verbs& verbs, ibv_cq* cq, TrialLog& log) {
    const Deadline deadline(Milliseconds(1000));
    for (bool last_look = false; !last_look;) {
        last_look = deadline.passed();
        ibv_wc completion{};
        const int count = ibv_poll_cq(cq, 1, &completion);
        if (count < 0) log.fail(0, "the completion queue cannot be read");
        if (count > 0 && completion.status != IBV_WC_SUCCESS) {
            log.fail(0, verbs.wc_status_str(completion.status));
        }
        if (count > 0) return;
        std::this_thread::sleep_for(Milliseconds(1));
    }
    log.fail(0, "no completion within 1 s");
}

void exchange(const Verbs& verbs, ibv_qp* qp, ibv_mr* region, TrialLog& log) {
    constexpr std::string_view message = "ib-preflight";
    char* sent = static_cast<char*>(region->addr);
    char* received = sent + message.size();
    message.copy(sent, message.size());

    ibv_sge into{reinterpret_cast<std::uintptr_t>(received), message.size(), region->lkey};
    ibv_recv_wr receive{0, nullptr, &into, 1};
    ibv_recv_wr* bad_receive = nullptr;
    if (const int error = ibv_post_recv(qp, &receive, &bad_receive)) log.fail(error);

    ibv_sge from{reinterpret_cast<std::uintptr_t>(sent), message.size(), region->lkey};
    ibv_send_wr request{};
    request.sg_list = &from;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SIGNALED;
    ibv_send_wr* bad_request = nullptr;
    if (const int error = ibv_post_send(qp, &request, &bad_request)) log.fail(error);

    await_completion(verbs, qp->send_cq, log);
    await_completion(verbs, qp->recv_cq, log);
    if (message != std::string_view(received, message.size())) log.fail(0, "it arrived changed");
}

}  // namespace

void send_to_self(const Verbs& verbs, ibv_qp* qp, ibv_mr* region, const std::vector<Port>& ports,
                  TrialLog& log) {
    if (qp->context->device->transport_type != IBV_TRANSPORT_IB) return;
    log.begin(Step::loopback);
    for (const Port& port : ports) {
        if (const auto route = route_to_self(verbs, qp, port)) {
            connect(verbs, qp, *route, log);
            exchange(verbs, qp, region, log);
            return;
        }
    }
}

}  // namespace ibp
