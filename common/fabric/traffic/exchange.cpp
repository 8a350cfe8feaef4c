#include "fabric/traffic/exchange.h"

#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>

namespace ibp::fabric {

static_assert(sizeof(Head) == PortQueues::head_bytes);

std::optional<Head> read_head(std::string_view bytes, std::uint64_t stamp) {
    Head head{};
    if (bytes.size() < sizeof head) return std::nullopt;
    std::memcpy(&head, bytes.data(), sizeof head);
    return head.stamp == stamp ? std::optional(head) : std::nullopt;
}

bool Arrivals::count(const Head& from) {
    head = from;
    if (from.kind == Head::ready) return !std::exchange(ready, true);
    std::uint8_t& counter = from.kind == Head::small ? small : full;
    if (counter == UINT8_MAX) return false;
    ++counter;
    return true;
}

Exchange::Exchange(PortQueues& port, const ByLibrary<std::size_t>& libraries, const LinkEnd& end,
                   const WorkOrder& order, std::map<std::uint32_t, Arrivals>& arrivals)
    : port_(port),
      end_(end),
      own_stamp_(stamp_for(order, order.rank)),
      small_(small_datagrams(order.flows)) {
    const std::uint32_t first = end.link * max_flows;
    const std::uint32_t count = std::min(order.flows, max_flows);
    for (std::uint32_t number = 0; number < count; ++number) {
        FlowState& flow = flows_.emplace_back(arrivals[first + number]);
        const std::size_t library = libraries.at(number % 2);
        if (!port.endpoint(library).obstacle.empty()) continue;
        flow.queues.emplace(port, library, first + number);
    }
    // Source ports come from a simple hash of the queue pair's number, and those of every second
    // number can share a path. So the queue pairs of one type and library get numbers in a row.
    for (const auto open : {&FlowQueues::open_outbox, &FlowQueues::open_connection}) {
        for (const std::uint32_t parity : {0U, 1U}) {
            for (std::uint32_t number = parity; number < count; number += 2) {
                if (auto& queues = flows_[number].queues) (*queues.*open)();
            }
        }
    }
    const auto [address, key] = port.scratch();
    const std::uint64_t stamp = stamp_for(order, end.peer.rank);
    for (std::uint32_t number = 0; number < count; ++number) {
        auto& queues = flows_[number].queues;
        if (!queues) continue;
        for (const Head::Kind kind : {Head::message, Head::small, Head::full, Head::ready}) {
            const Head head{stamp, address, key, first + number, queues->connection(), kind};
            queues->set_head(kind, {reinterpret_cast<const char*>(&head), sizeof head});
        }
    }
}

Connections Exchange::connections() const {
    const auto of = [](auto& flow) { return flow.queues ? flow.queues->connection() : 0; };
    return {end_.link, mapped(flows_, of)};
}

void Exchange::start(const PeerEnd& peer, Deadline patience) {
    patience_ = patience;
    std::vector<FlowState*> with_datagrams;
    for (std::size_t number = 0; number < flows_.size(); ++number) {
        FlowState& flow = flows_[number];
        flow.peer = peer.contacts.at(number % 2);
        if (flow.peer.address.mtu == 0) flow.queues.reset();
        if (!flow.queues) continue;
        if (number < peer.queue_pairs.size()) flow.peer_connection = peer.queue_pairs[number];
        if (flow.queues->has_datagrams() && flow.peer.inbox != 0) with_datagrams.push_back(&flow);
    }
    if (!with_datagrams.empty()) resolving_ = in_thread(with_datagrams, &FlowState::resolved);
}

// In a thread, so that a dead peer holds up no other. The kernel gives ARP only a second. An
// address that gets no answer is asked for one flow alone, since bnxt_re lets only one call wait at
// a time.
std::future<void> Exchange::in_thread(const std::vector<FlowState*>& flows, Outcome outcome) {
    for (FlowState* flow : flows) flow->*outcome = EINPROGRESS;
    return std::async(std::launch::async, [this, flows, outcome] {
        std::vector<Gid> silent;
        for (FlowState* flow : flows) {
            const Address& peer = flow->peer.address;
            int error = ETIMEDOUT;
            for (bool again = !contains(silent, gid_of(peer)); again; ++calls_) {
                error = outcome == &FlowState::resolved
                            ? flow->queues->resolve(peer)
                            : flow->queues->connect(peer, flow->peer_connection);
                again = error == ETIMEDOUT && !patience_.passed();
                if (!again) continue;
                tried_again_ = true;
                // Which lets the calls for other peers have their turn.
                std::this_thread::sleep_for(Milliseconds(20));
            }
            if (error == ETIMEDOUT) silent.push_back(gid_of(peer));
            flow->*outcome = error;
        }
    });
}

bool Exchange::connect_more() {
    if (connecting_.valid() && connecting_.wait_for(Milliseconds(0)) != std::future_status::ready) {
        return false;
    }
    std::vector<FlowState*> waiting;
    for (FlowState& flow : flows_) {
        if (!flow.queues || flow.queues->connection() == 0 || flow.connected != not_begun) continue;
        if (flow.arrivals.head && flow.resolved == 0) {
            flow.peer_connection = flow.arrivals.head->connection;
        }
        if (flow.peer_connection != 0) waiting.push_back(&flow);
    }
    if (!waiting.empty()) connecting_ = in_thread(waiting, &FlowState::connected);
    return !waiting.empty();
}

bool Exchange::send_next(FlowState& flow) const {
    const auto send = [&](Head::Kind kind, std::size_t size) {
        ++flow.datagrams_sent;
        flow.resolved = flow.queues->send_datagram(flow.peer.inbox, kind, size);
        return flow.resolved == 0;
    };
    if (flow.resolved == 0 && flow.datagrams_sent < small_) return send(Head::small, sizeof(Head));
    if (flow.resolved == 0 && flow.datagrams_sent < small_ + full_datagrams) {
        return send(Head::full,
                    std::min(flow.queues->endpoint().address.mtu, flow.peer.address.mtu));
    }
    if (flow.connected != 0) return false;
    // Again and again, since it can be lost, until the peer's message shows that it was not.
    if (flow.resolved == 0 && !flow.message_received && flow.next_ready.passed() &&
        flow.datagrams_sent < FlowQueues::max_datagrams) {
        flow.next_ready = Deadline(Milliseconds(200));
        send(Head::ready, sizeof(Head));
    }
    if (flow.message_sent || !(flow.arrivals.ready || flow.message_received || peer_is_ready_)) {
        return false;
    }
    flow.connected = flow.queues->send_message();
    return flow.message_sent = true;
}

bool Exchange::advance() {
    bool news = connect_more();
    for (FlowState& flow : flows_) news = send_next(flow) || news;
    return news;
}

void Exchange::take(const Completion& completion) {
    FlowState& flow = flows_.at(completion.flow % max_flows);
    if (completion.kind == Completion::Kind::message) {
        flow.message_received =
            completion.good && read_head(flow.queues->received_head(), own_stamp_);
    }
    if (completion.kind == Completion::Kind::message_sent) flow.message_delivered = completion.good;
}

bool Exchange::sending() const {
    return any(flows_, [&](const FlowState& flow) {
        return flow.resolved == EINPROGRESS || flow.connected == EINPROGRESS ||
               (flow.resolved == 0 && flow.datagrams_sent < small_ + full_datagrams);
    });
}

bool Exchange::has_all(const FlowState& flow) const {
    return flow.queues && (flow.queues->connection() == 0 || flow.message_received) &&
           (flow.resolved == not_begun
                ? flow.message_received
                : flow.arrivals.small >= small_ && flow.arrivals.full >= full_datagrams);
}

bool Exchange::complete() const {
    return !sending() && !any(flows_, [&](const FlowState& flow) {
        return !has_all(flow) || (flow.queues->connection() != 0 && !flow.message_delivered);
    });
}

std::optional<LinkCounts> Exchange::shortfall() const {
    LinkCounts counts{end_.link, {}, static_cast<std::uint8_t>(tried_again_ ? ETIME : 0)};
    bool whole = true;
    for (const FlowState& flow : flows_) {
        counts.flows.push_back({flow.arrivals.small, flow.arrivals.full, flow.message_received});
        for (const int error : {flow.connected.load(), flow.resolved.load()}) {
            if (error > 0) counts.error = static_cast<std::uint8_t>(error);
        }
        whole = whole && has_all(flow);
    }
    return whole && counts.error == 0 ? std::nullopt : std::optional(counts);
}

std::string Exchange::route_query() const {
    for (const FlowState& flow : flows_) {
        if (flow.resolved <= 0 && flow.connected <= 0) continue;
        return missing_route(flow.queues->endpoint(), flow.peer.address);
    }
    return "";
}

bool Exchange::write() {
    for (FlowState& flow : flows_) {
        if (!flow.message_delivered || !flow.message_received) continue;
        const auto head = read_head(flow.queues->received_head(), own_stamp_);
        return head && flow.queues->write({head->scratch_address, head->scratch_key}) == 0;
    }
    return false;
}

}  // namespace ibp::fabric
