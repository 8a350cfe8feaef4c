#include "probe/exercise.h"

#include <unistd.h>

#include <thread>

#include "os/deadline.h"
#include "probe/verbs/queues.h"

namespace ibp {
namespace {

void await_completion(const Verbs& verbs, ibv_cq* cq, TrialLog& log) {
    const Deadline deadline(Milliseconds(1000));
    for (bool last_look = false; !last_look;) {
        last_look = deadline.passed();
        ibv_wc completion{};
        const int count = ibv_poll_cq(cq, 1, &completion);
        if (count < 0) log.fail(0, "the completion queue cannot be read");
        if (count > 0 && completion.status == IBV_WC_SUCCESS) return;
        if (count > 0) log.fail(0, verbs.wc_status_str(completion.status));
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
    log.require(post(qp, ibv_recv_wr{0, nullptr, &into, 1}));
    ibv_sge from = span_of(region, 0, message.size());
    log.require(post(qp, send_request(from)));

    await_completion(verbs, qp->send_cq, log);
    await_completion(verbs, qp->recv_cq, log);
    if (message != std::string_view(received, message.size())) log.fail(0, "it arrived changed");
}

// In all but recent kernels, a message to an address in a VRF gets the wrong MAC. An interface that
// has both an address and a master other than a bond is in one.
bool is_in_vrf(const Tree& tree, const std::string& interface) {
    const std::string master = "/sys/class/net/" + interface + "/master";
    return tree.has(master) && !tree.has(master + "/bonding");
}

// Connects a new queue pair to itself and sends one message through the first port where that can
// work. It cannot on EFA or iWARP, on RoCE without an address, or without full membership of a
// partition; then nothing is done. The message stays inside the adapter and proves no cable.
void send_to_self(const Verbs& verbs, ibv_qp* qp, ibv_mr* region, const std::vector<Port>& ports,
                  TrialLog& log) {
    if (qp->context->device->transport_type != IBV_TRANSPORT_IB) return;
    log.begin(Step::loopback);
    for (const Port& port : ports) {
        if (!port.active()) continue;
        const Endpoint self(verbs, Tree(""), qp->context, port.number, AddressWishes());
        if (!self.obstacle.empty()) continue;
        if (self.ethernet && (classify_gid(gid_of(self.address), true) == GidKind::link_local ||
                              is_in_vrf(Tree(""), self.interface))) {
            continue;
        }
        constexpr Retries a_quarter_second{14, 3};
        log.require(self.connect(qp, self.address, qp->qp_num, a_quarter_second));
        return exchange(verbs, qp, region, log);
    }
}

template <class Object>
VerbsObject<Object> own(Object* object, int (*release)(Object*), TrialLog& log) {
    if (object == nullptr) log.fail(errno);
    return {object, release};
}

// What a context, or a small queue pair, may pin for doorbells and work queues.
std::size_t overhead() { return 16 * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

// mlx4 and mlx5 pin one entry more than asked, rounded up to a power of two, at 64 bytes each.
std::size_t cq_bytes(int entries) {
    std::size_t slots = 1;
    while (slots <= static_cast<std::size_t>(entries)) slots *= 2;
    return slots * 64;
}

VerbsObject<ibv_qp> create_qp(const Verbs& verbs, ibv_pd* pd, ibv_cq* cq, TrialLog& log) {
    const auto transport = pd->context->device->transport_type;
    // EFA has no connected queue pairs.
    const bool connected = transport == IBV_TRANSPORT_IB || transport == IBV_TRANSPORT_IWARP;
    const ibv_qp_type type = connected ? IBV_QPT_RC : IBV_QPT_UD;
    ibv_qp_init_attr wanted{nullptr, cq, cq, nullptr, {1, 1, 1, 1, 0}, type, 0};
    log.begin(Step::qp, overhead());
    return own(verbs.create_qp(pd, &wanted), verbs.destroy_qp, log);
}

}  // namespace

void exercise(const Verbs& verbs, ibv_device* device, const std::vector<Port>& ports, Depth depth,
              Limit to_register, TrialLog& log) {
    log.begin(Step::open, overhead());
    const auto context = own(verbs.open_device(device), verbs.close_device, log);
    log.note_open();
    ibv_device_attr most{};
    log.require(verbs.query_device(context.get(), &most));
    const auto pd = own(verbs.alloc_pd(context.get()), verbs.dealloc_pd, log);

    // Held at once: under a low limit the first fits and the second does not.
    std::vector<VerbsObject<ibv_cq>> cqs;
    const auto add_cq = [&](int entries) {
        if (most.max_cqe > 0) entries = std::min(entries, most.max_cqe);
        log.begin(Step::cq, cq_bytes(entries), static_cast<std::size_t>(entries));
        cqs.push_back(own(verbs.create_cq(context.get(), entries, nullptr, nullptr, 0),
                          verbs.destroy_cq, log));
    };
    for (const int entries : {512, 512, 4096}) add_cq(entries);
    if (depth == Depth::full) add_cq(40000);

    const std::size_t size = depth == Depth::full ? MiB : 128 * KiB;
    log.begin(Step::mr, size, size);
    const auto buffer = map_pages(size);
    if (!buffer) log.fail(errno);
    std::vector<VerbsObject<ibv_mr>> regions;
    const auto add_region = [&] {
        regions.push_back(own(verbs.reg_mr(pd.get(), buffer.get(), size, IBV_ACCESS_LOCAL_WRITE),
                              verbs.dereg_mr, log));
    };
    add_region();

    const auto qp = create_qp(verbs, pd.get(), cqs[0].get(), log);
    if (depth == Depth::full) {
        send_to_self(verbs, qp.get(), regions[0].get(), ports, log);
        // The same pages count against the limit each time, and against the job's memory once.
        const std::size_t room =
            value_of(to_register) - std::min<std::size_t>(value_of(to_register), log.pinned());
        const std::size_t count =
            std::min(room / size, static_cast<std::size_t>(std::max(most.max_mr / 2, 1)));
        log.begin(Step::mr, count * size, count * size);
        for (std::size_t i = 0; i < count; ++i) add_region();
    }
    log.begin(Step::close);
}

}  // namespace ibp
