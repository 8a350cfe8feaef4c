#include "probe/loopback.h"

#include <thread>

#include "os/deadline.h"
#include "probe/verbs/endpoint.h"

namespace ibp {
namespace {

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

    ibv_sge into = span_of(region, message.size(), message.size());
    if (const int error = post(qp, ibv_recv_wr{0, nullptr, &into, 1})) log.fail(error);
    ibv_sge from = span_of(region, 0, message.size());
    if (const int error = post(qp, send_request(from))) log.fail(error);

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
        if (!port.active()) continue;
        const Endpoint self(verbs, Tree(""), qp->context, port.number, AddressWishes());
        if (!self.obstacle().empty()) continue;
        constexpr Retries a_quarter_second{14, 3};
        if (const int error = self.connect(qp, self.address(), qp->qp_num, a_quarter_second)) {
            log.fail(error);
        }
        exchange(verbs, qp, region, log);
        return;
    }
}

}  // namespace ibp
