#include "fabric/traffic/exchange.h"

#include <cerrno>
#include <cstring>
#include <utility>

namespace ibp::fabric {
namespace {

static_assert(sizeof(Head) == PortQueues::head_bytes);
constexpr std::size_t small_bytes = sizeof(Head);
constexpr std::size_t ready_bytes = 2 * sizeof(Head);

// The kernel gives ARP one second and one request, so a single lost frame would fail the link.
int resolve_patiently(LinkQueues& queues) {
    const Deadline second_try(Milliseconds(1900));
    const int error = queues.resolve();
    return error == ETIMEDOUT && !second_try.passed() ? queues.resolve() : error;
}

}  // namespace

std::optional<Head> read_head(std::string_view bytes, std::uint64_t stamp) {
    Head head{};
    if (bytes.size() < sizeof head) return std::nullopt;
    std::memcpy(&head, bytes.data(), sizeof head);
    return head.stamp == stamp ? std::optional(head) : std::nullopt;
}

bool Arrivals::count(const Head& from, std::size_t size) {
    head = from;
    if (size == ready_bytes) return !std::exchange(ready, true);
    std::uint8_t& counter = size == small_bytes ? small : full;
    if (counter == UINT8_MAX) return false;
    ++counter;
    return true;
}

Exchange::Exchange(PortQueues& port, const LinkEnd& end, const WorkOrder& order,
                   const Arrivals& arrivals)
    : port_(port),
      queues_(port, end.link, end.peer, end.peer_inbox),
      arrivals_(arrivals),
      own_stamp_(stamp_for(order, order.rank)),
      link_(end.link),
      small_(small_datagrams(order.phase)) {
    const Scratch scratch = port.scratch();
    const Head head{stamp_for(order, end.peer_rank), scratch.address, scratch.key, link_,
                    queues_.connection()};
    queues_.set_head({reinterpret_cast<const char*>(&head), sizeof head});
    // In a thread, so that a dead peer holds up no other.
    call_ = std::async(std::launch::async, resolve_patiently, std::ref(queues_));
}

bool Exchange::went_well(int error) {
    if (error == 0) return true;
    error_ = error;
    state_ = Handshake::failed;
    return false;
}

bool Exchange::call_succeeded() {
    return call_.wait_for(Milliseconds(0)) == std::future_status::ready && went_well(call_.get());
}

// Again and again, since it can be lost, until the peer's message shows that it was not.
void Exchange::say_ready() {
    if (message_received_ || !next_ready_.passed()) return;
    if (datagrams_sent_ == LinkQueues::max_datagrams) return;
    ++datagrams_sent_;
    next_ready_ = Deadline(Milliseconds(200));
    went_well(queues_.send_datagram(ready_bytes));
}

bool Exchange::advance() {
    const Handshake before = state_;
    if (state_ == Handshake::resolving && call_succeeded()) state_ = Handshake::sending;
    if (state_ == Handshake::sending) {
        const std::size_t size = datagrams_sent_ < small_ ? small_bytes : queues_.mtu();
        if (++datagrams_sent_ == small_ + full_datagrams) state_ = Handshake::listening;
        return went_well(queues_.send_datagram(size));
    }
    if (state_ == Handshake::listening && arrivals_.head && queues_.connection() != 0) {
        const auto peer = static_cast<std::uint32_t>(arrivals_.head->connection);
        call_ = std::async(std::launch::async, [this, peer] { return queues_.connect(peer); });
        state_ = Handshake::connecting;
    }
    if (state_ == Handshake::connecting && call_succeeded()) state_ = Handshake::ready;
    if (state_ == Handshake::ready || state_ == Handshake::message_sent) say_ready();
    if (state_ == Handshake::ready && (arrivals_.ready || message_received_) &&
        went_well(queues_.send_message())) {
        state_ = Handshake::message_sent;
    }
    return state_ != before && state_ != Handshake::failed;
}

void Exchange::take(const Completion& completion) {
    if (completion.kind == Completion::Kind::message) {
        message_received_ = completion.good && read_head(queues_.received_head(), own_stamp_);
    }
    if (completion.kind == Completion::Kind::message_sent) message_delivered_ = completion.good;
}

bool Exchange::complete() const {
    const bool connected = queues_.connection() == 0 || (message_received_ && message_delivered_);
    return !sending() && connected && arrivals_.small >= small_ && arrivals_.full >= full_datagrams;
}

LinkCounts Exchange::counts() const {
    return {link_, arrivals_.small, arrivals_.full, message_received_,
            static_cast<std::uint8_t>(error_)};
}

bool Exchange::write() {
    return message_delivered_ && arrivals_.head &&
           queues_.write({arrivals_.head->scratch_address, arrivals_.head->scratch_key}) == 0;
}

}  // namespace ibp::fabric
