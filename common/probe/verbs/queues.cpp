#include "probe/verbs/queues.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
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

// IBV_ACCESS_RELAXED_ORDERING, which older headers lack.
constexpr int relaxed_ordering = 1 << 20;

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

std::shared_ptr<char> map_pages(std::size_t size, int numa_node) {
    void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) return nullptr;
    std::bitset<1024> nodes;
    if (numa_node >= 0 && static_cast<std::size_t>(numa_node) < nodes.size()) {
        nodes.set(static_cast<std::size_t>(numa_node));
        // A job's cgroup may forbid that node, and the pages then lie where the job's would.
        syscall(SYS_mbind, address, size, MPOL_PREFERRED, &nodes, nodes.size(), 0);
    }
    return {static_cast<char*>(address), [size](char* mapped) { munmap(mapped, size); }};
}

Region::Region(const Verbs& verbs, ibv_pd* pd, std::size_t size, int access, int numa_node)
    : pages(map_pages(size, numa_node)) {
    if (!pages) require(errno, "allocating memory");
    access |= IBV_ACCESS_LOCAL_WRITE;
    ibv_mr* made = verbs.reg_mr(pd, bytes(), size, access);
    if (made == nullptr && (access & relaxed_ordering) != 0) {
        made = verbs.reg_mr(pd, bytes(), size, access & ~relaxed_ordering);
    }
    mr = own(made, verbs.dereg_mr, "registering memory");
}

PortQueues::PortQueues(const Verbs& verbs, const Tree& tree, const std::string& device, int port,
                       const ByLibrary<AddressWishes>& wishes, bool with_scratch)
    : verbs_(verbs),
      context_(open_device(verbs, device)),
      endpoints_{Endpoint(verbs, tree, context_.get(), port, wishes[0]),
                 Endpoint(verbs, tree, context_.get(), port, wishes[1])} {
    if (!endpoints_[0].obstacle.empty() && !endpoints_[1].obstacle.empty()) return;
    ibv_device_attr most{};
    require(verbs.query_device(context_.get(), &most), "reading the device's limits");
    pd_ = own(verbs.alloc_pd(context_.get()), verbs.dealloc_pd, "allocating a protection domain");
    const int entries = std::min(completions, most.max_cqe);
    cq_ = own(verbs.create_cq(context_.get(), entries, nullptr, nullptr, 0), verbs.destroy_cq,
              "creating a completion queue");
    if (with_scratch && endpoints_[0].can_connect) {
        const std::string place = device_folder(device) + "/device/numa_node";
        scratch_.emplace(verbs, pd_.get(), write_bytes, IBV_ACCESS_REMOTE_WRITE | relaxed_ordering,
                         to_number<int>(tree.value(place)).value_or(-1));
    }
    const int depth = std::min({static_cast<int>(slots), most.max_qp_wr, entries / 2});
    for (std::size_t library = 0; library < endpoints_.size(); ++library) {
        open_inbox(library, static_cast<std::uint32_t>(depth));
    }
}

void PortQueues::open_inbox(std::size_t library, std::uint32_t depth) {
    const Endpoint& from = endpoint(library);
    if (!from.obstacle.empty()) return;
    if (inboxes_[0] && from.choice.key_index == endpoints_[0].choice.key_index) {
        inboxes_[1] = inboxes_[0];
        return;
    }
    auto qp = create_qp(from, IBV_QPT_UD, 1, depth);
    if (!qp) return;
    inboxes_.at(library) = std::make_shared<Inbox>(
        Inbox{Region(verbs_, pd_.get(), slots * slot_bytes + largest_mtu, 0), std::move(qp)});
    const auto first = static_cast<std::uint32_t>(library) * slots;
    for (std::uint32_t slot = 0; slot < depth; ++slot) await_datagram(first + slot);
}

std::uint32_t PortQueues::inbox(std::size_t library) const {
    return inboxes_.at(library) ? inboxes_.at(library)->qp->qp_num : 0;
}

VerbsObject<ibv_qp> PortQueues::create_qp(const Endpoint& endpoint, ibv_qp_type type,
                                          std::uint32_t sends, std::uint32_t receives) {
    const ibv_qp_cap sizes{sends, receives, 1, 2, 0};
    ibv_qp_init_attr wanted{nullptr, cq_.get(), cq_.get(), nullptr, sizes, type, 0};
    errno = 0;
    ibv_qp* made = verbs_.create_qp(pd_.get(), &wanted);
    // Azure's MANA has only reliable connections.
    if (made == nullptr && errno == EOPNOTSUPP && type == IBV_QPT_UD && endpoint.can_connect) {
        return {nullptr, nullptr};
    }
    auto qp = own(made, verbs_.destroy_qp, "creating a queue pair");
    if (type == IBV_QPT_UD) {
        require(endpoint.open_for_datagrams(qp.get(), queue_key), "preparing for datagrams");
    }
    return qp;
}

// Only its head is read, so the rest of every datagram goes to the same place.
void PortQueues::await_datagram(std::uint32_t slot) {
    const Inbox& inbox = *inboxes_.at(slot / slots);
    std::array parts{span_of(inbox.heads.mr.get(), slot % slots * slot_bytes, slot_bytes),
                     span_of(inbox.heads.mr.get(), slots * slot_bytes, largest_mtu)};
    const ibv_recv_wr request{work_id(Completion::Kind::datagram, slot), nullptr, parts.data(), 2};
    require(post(inbox.qp.get(), request), "posting a receive");
}

Scratch PortQueues::scratch() const {
    if (!scratch_) return {};
    return {reinterpret_cast<std::uintptr_t>(scratch_->mr->addr), scratch_->mr->rkey};
}

std::vector<Completion> PortQueues::poll() {
    std::vector<Completion> all;
    if (!cq_) return all;
    std::array<ibv_wc, 32> batch;  // NOLINT(*-member-init): a bandwidth test is here all the time
    for (int count = batch.size(); count == batch.size() && all.size() < completions;) {
        count = ibv_poll_cq(cq_.get(), batch.size(), batch.data());
        if (count < 0) throw std::runtime_error("the completion queue cannot be read");
        for (int i = 0; i < count; ++i) {
            const ibv_wc& work = batch.at(static_cast<std::size_t>(i));
            Completion done{static_cast<Completion::Kind>(work.wr_id >> 32),
                            work.status == IBV_WC_SUCCESS, static_cast<std::uint32_t>(work.wr_id),
                            ""};
            if (done.kind == Completion::Kind::datagram) {
                // The inbox is closed from here on, and what it misses would look like loss.
                if (!done.good) {
                    throw std::runtime_error("receiving failed: " +
                                             printable(verbs_.wc_status_str(work.status)));
                }
                // Not by `byte_len`, in which some releases of bnxt_re leave the VLAN tag.
                char* head = inboxes_.at(done.flow / slots)->heads.bytes() +
                             done.flow % slots * slot_bytes + route_header_bytes;
                done.head.assign(head, head_bytes);
                std::fill_n(head, head_bytes, 0);
                await_datagram(done.flow);
            }
            all.push_back(std::move(done));
        }
    }
    return all;
}

FlowQueues::FlowQueues(PortQueues& port, std::size_t library, std::uint32_t flow)
    : port_(port),
      endpoint_(port.endpoint(library)),
      library_(library),
      flow_(flow),
      memory_(port.verbs_, port.pd_.get(), 2 * message_bytes, 0),
      route_(nullptr, port.verbs_.destroy_ah) {}

void FlowQueues::open_outbox() {
    if (port_.inbox(library_) == 0) return;
    outbox_ = port_.create_qp(endpoint_, IBV_QPT_UD, max_datagrams, 1);
}

void FlowQueues::open_connection() {
    if (!endpoint_.can_connect) return;
    connection_ = port_.create_qp(endpoint_, IBV_QPT_RC, max_writes + 1, 1);
}

void FlowQueues::set_head(std::size_t index, std::string_view head) {
    head.copy(memory_.bytes() + index * PortQueues::head_bytes, PortQueues::head_bytes);
}

std::string_view FlowQueues::received_head() const {
    return {memory_.bytes() + message_bytes, PortQueues::head_bytes};
}

int FlowQueues::resolve(const Address& peer) {
    ibv_ah_attr route = endpoint_.route_to(peer);
    errno = EIO;  // some providers fail without setting it
    route_.reset(port_.verbs_.create_ah(port_.pd_.get(), &route));
    return route_ ? 0 : std::max(errno, 1);
}

int FlowQueues::connect(const Address& peer, std::uint32_t peer_connection) {
    const unsigned access = port_.scratch_ ? IBV_ACCESS_REMOTE_WRITE : 0;
    const int error =
        endpoint_.connect(connection_.get(), peer, peer_connection, two_seconds, access);
    if (error != 0) return error;
    ibv_sge into = span_of(memory_.mr.get(), message_bytes, message_bytes);
    return post(connection_.get(),
                ibv_recv_wr{work_id(Completion::Kind::message, flow_), nullptr, &into, 1});
}

int FlowQueues::send_datagram(std::uint32_t peer_inbox, std::size_t head_index, std::size_t size) {
    ibv_sge from =
        span_of(memory_.mr.get(), head_index * PortQueues::head_bytes, std::min(size, largest_mtu));
    ibv_send_wr request = send_request(from, work_id(Completion::Kind::datagram_sent, flow_));
    request.wr.ud = {route_.get(), peer_inbox, queue_key};
    return post(outbox_.get(), request);
}

int FlowQueues::send_message() {
    ibv_sge from = span_of(memory_.mr.get(), 0, message_bytes);
    return post(connection_.get(),
                send_request(from, work_id(Completion::Kind::message_sent, flow_)));
}

int FlowQueues::write(const Scratch& to) {
    if (!port_.scratch_ || to.address == 0) return EACCES;
    ibv_sge from = span_of(port_.scratch_->mr.get(), 0, PortQueues::write_bytes);
    ibv_send_wr request = send_request(from, work_id(Completion::Kind::written, flow_));
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma = {to.address, to.key};
    return post(connection_.get(), request);
}

}  // namespace ibp
