#include "probe/verbs/queues.h"

#include <array>
#include <cerrno>
#include <stdexcept>

namespace ibp {
namespace {

// A key with its top bit set would need privilege.
constexpr std::uint32_t queue_key = 0x1b9f1b9f;
// Every datagram arrives behind room for a global route header.
constexpr std::size_t route_header_bytes = 40;
constexpr std::size_t slot_bytes = route_header_bytes + PortQueues::head_bytes;
constexpr std::size_t largest_mtu = 4096;
constexpr int completions = 8191;
// More than one packet at any MTU.
constexpr std::size_t message_bytes = 6144;
constexpr Retries two_seconds{16, 7};

void require(int error, const std::string& action) {
    if (error != 0) throw std::runtime_error(action + " failed: " + error_text(error));
}

template <class Object>
VerbsObject<Object> own(Object* object, int (*release)(Object*), const std::string& action) {
    if (object == nullptr) require(errno != 0 ? errno : EIO, action);
    return {object, release};
}

VerbsObject<ibv_context> open_device(const Verbs& verbs, const std::string& name) {
    ibv_device* device = verbs.find(name);
    if (device == nullptr) throw std::runtime_error("libibverbs does not list it");
    return own(verbs.open_device(device), verbs.close_device, "opening the device");
}

std::uint64_t work_id(Completion::Kind kind, std::uint32_t number) {
    return static_cast<std::uint64_t>(kind) << 32 | number;
}

}  // namespace

Region::Region(const Verbs& verbs, ibv_pd* pd, std::size_t size, int access)
    : bytes(size),
      mr(own(verbs.reg_mr(pd, bytes.data(), size, IBV_ACCESS_LOCAL_WRITE | access), verbs.dereg_mr,
             "registering memory")) {}

PortQueues::PortQueues(const Verbs& verbs, const Tree& tree, const std::string& device, int port,
                       const AddressWishes& wishes, bool with_scratch)
    : verbs_(verbs),
      context_(open_device(verbs, device)),
      endpoint_(verbs, tree, context_.get(), port, wishes) {
    if (!endpoint_.obstacle().empty()) return;
    pd_ = own(verbs.alloc_pd(context_.get()), verbs.dealloc_pd, "allocating a protection domain");
    cq_ = own(verbs.create_cq(context_.get(), completions, nullptr, nullptr, 0), verbs.destroy_cq,
              "creating a completion queue");
    heads_.emplace(verbs, pd_.get(), slots * slot_bytes + largest_mtu, 0);
    if (with_scratch && endpoint_.can_connect()) {
        scratch_.emplace(verbs, pd_.get(), write_bytes, IBV_ACCESS_REMOTE_WRITE);
    }
    inbox_ = create_qp(IBV_QPT_UD, 1, slots);
    for (std::uint32_t slot = 0; slot < slots; ++slot) await_datagram(slot);
}

VerbsObject<ibv_qp> PortQueues::create_qp(ibv_qp_type type, std::uint32_t sends,
                                          std::uint32_t receives) {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = cq_.get();
    wanted.recv_cq = cq_.get();
    wanted.cap = {sends, receives, 1, 2, 0};
    wanted.qp_type = type;
    auto qp = own(verbs_.create_qp(pd_.get(), &wanted), verbs_.destroy_qp, "creating a queue pair");
    if (type == IBV_QPT_UD) {
        require(endpoint_.open_for_datagrams(qp.get(), queue_key), "preparing for datagrams");
    }
    return qp;
}

// Only its head is read, so the rest of every datagram goes to the same place.
void PortQueues::await_datagram(std::uint32_t slot) {
    std::array parts{span_of(heads_->mr.get(), slot * slot_bytes, slot_bytes),
                     span_of(heads_->mr.get(), slots * slot_bytes, largest_mtu)};
    const ibv_recv_wr request{work_id(Completion::Kind::datagram, slot), nullptr, parts.data(), 2};
    require(post(inbox_.get(), request), "posting a receive");
}

Scratch PortQueues::scratch() const {
    if (!scratch_) return {};
    return {reinterpret_cast<std::uintptr_t>(scratch_->mr->addr), scratch_->mr->rkey};
}

std::vector<Completion> PortQueues::poll() {
    std::vector<Completion> all;
    std::array<ibv_wc, 32> batch;  // NOLINT(*-member-init): a bandwidth test is here all the time
    for (int count = batch.size(); count == batch.size() && all.size() < completions;) {
        count = ibv_poll_cq(cq_.get(), batch.size(), batch.data());
        if (count < 0) throw std::runtime_error("the completion queue cannot be read");
        for (int i = 0; i < count; ++i) {
            const ibv_wc& work = batch.at(static_cast<std::size_t>(i));
            Completion done{static_cast<Completion::Kind>(work.wr_id >> 32),
                            work.status == IBV_WC_SUCCESS, static_cast<std::uint32_t>(work.wr_id),
                            work.byte_len, ""};
            if (done.kind == Completion::Kind::datagram) {
                // The inbox is closed from here on, and what it misses would look like loss.
                if (!done.good) {
                    throw std::runtime_error("receiving failed: " +
                                             printable(verbs_.wc_status_str(work.status)));
                }
                done.size -= std::min(done.size, route_header_bytes);
                done.head.assign(&heads_->bytes.at(done.link * slot_bytes + route_header_bytes),
                                 std::min(done.size, head_bytes));
                await_datagram(done.link);
            }
            all.push_back(std::move(done));
        }
    }
    return all;
}

LinkQueues::LinkQueues(PortQueues& port, std::uint32_t link, const Address& peer,
                       std::uint32_t peer_inbox)
    : port_(port),
      link_(link),
      peer_(peer),
      peer_inbox_(peer_inbox),
      memory_(port.verbs_, port.pd_.get(), 2 * message_bytes, 0),
      route_(nullptr, port.verbs_.destroy_ah),
      outbox_(port.create_qp(IBV_QPT_UD, max_datagrams, 1)) {
    if (port.endpoint().can_connect()) connection_ = port.create_qp(IBV_QPT_RC, max_writes + 1, 1);
}

void LinkQueues::set_head(std::string_view head) {
    head.copy(memory_.bytes.data(), PortQueues::head_bytes);
}

std::string_view LinkQueues::received_head() const {
    return {&memory_.bytes[message_bytes], PortQueues::head_bytes};
}

int LinkQueues::resolve() {
    ibv_ah_attr route = port_.endpoint().route_to(peer_);
    errno = EIO;  // some providers fail without setting it
    route_.reset(port_.verbs_.create_ah(port_.pd_.get(), &route));
    return route_ ? 0 : std::max(errno, 1);
}

int LinkQueues::connect(std::uint32_t peer_connection) {
    const unsigned access = port_.scratch_ ? IBV_ACCESS_REMOTE_WRITE : 0;
    if (const int error = port_.endpoint().connect(connection_.get(), peer_, peer_connection,
                                                   two_seconds, access)) {
        return error;
    }
    ibv_sge into = span_of(memory_.mr.get(), message_bytes, message_bytes);
    return post(connection_.get(),
                ibv_recv_wr{work_id(Completion::Kind::message, link_), nullptr, &into, 1});
}

int LinkQueues::send_datagram(std::size_t size) {
    ibv_sge from = span_of(memory_.mr.get(), 0, std::min(size, largest_mtu));
    ibv_send_wr request = send_request(from, work_id(Completion::Kind::datagram_sent, link_));
    request.wr.ud = {route_.get(), peer_inbox_, queue_key};
    return post(outbox_.get(), request);
}

int LinkQueues::send_message() {
    ibv_sge from = span_of(memory_.mr.get(), 0, message_bytes);
    return post(connection_.get(),
                send_request(from, work_id(Completion::Kind::message_sent, link_)));
}

int LinkQueues::write(const Scratch& to) {
    if (!port_.scratch_ || to.address == 0) return EACCES;
    ibv_sge from = span_of(port_.scratch_->mr.get(), 0, PortQueues::write_bytes);
    ibv_send_wr request = send_request(from, work_id(Completion::Kind::written, link_));
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma = {to.address, to.key};
    return post(connection_.get(), request);
}

}  // namespace ibp
