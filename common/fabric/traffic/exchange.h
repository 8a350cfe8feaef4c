#pragma once

// What passes over one link. In each of its flows both ends do the same, side by side:
//
//  1. send paced small datagrams, then a few of the full MTU;
//  2. connect to the queue pair that the other end's datagrams name, or its Introduction;
//  3. say so with a "ready" datagram, and send one reliable message on hearing the same, or else
//     once a barrier has shown that the other end must be ready.

#include <atomic>
#include <deque>
#include <future>
#include <map>

#include "fabric/plan/messages.h"
#include "os/deadline.h"
#include "probe/verbs/queues.h"

namespace ibp::fabric {

// How every packet begins.
struct Head {
    enum Kind : std::uint32_t { message, small, full, ready };

    std::uint64_t stamp;
    std::uint64_t scratch_address;
    std::uint32_t scratch_key;
    std::uint32_t flow;  // max_flows times its link, and its number there
    std::uint32_t connection;
    std::uint32_t kind;
};

// Tells a packet of this run, for that rank. Where two nodes have the same address, what one sends
// to the other comes back to itself, and must not count.
inline std::uint64_t stamp_for(const WorkOrder& order, std::uint32_t rank) {
    return order.token + rank;
}

// Takes any bytes. Nothing unless they are a head with that stamp.
std::optional<Head> read_head(std::string_view bytes, std::uint64_t stamp);

// The datagrams of one flow.
struct Arrivals {
    // Tells whether it was news.
    bool count(const Head& from);

    std::optional<Head> head;
    std::uint8_t small = 0;
    std::uint8_t full = 0;
    bool ready = false;
};

// If the kernel says that it has no route from that RoCE endpoint to the peer, the command that
// shows it. RDMA then asks ARP for the peer all the same, so its own error does not tell.
std::string missing_route(const Endpoint& from, const Address& peer);

class Exchange {
public:
    // `libraries` say as which the even and the odd flows are sent.
    Exchange(PortQueues& port, const ByLibrary<std::size_t>& libraries, const LinkEnd& end,
             const WorkOrder& order, std::map<std::uint32_t, Arrivals>& arrivals);

    Connections connections() const;
    // ARP is tried again until `patience` has passed.
    void start(const PeerEnd& peer, Deadline patience);
    void assume_peer_is_ready() { peer_is_ready_ = true; }

    // Takes the next step, which is at most one datagram a flow. Tells whether there was a new one.
    bool advance();
    void take(const Completion& completion);

    // It has yet to send what depends on no peer.
    bool sending() const;
    // How many of the calls that can wait for ARP have returned.
    std::uint64_t calls() const { return calls_; }
    bool complete() const;
    // Nothing if all has arrived.
    std::optional<LinkCounts> shortfall() const;
    // What `missing_route` says of the first flow that could not be addressed, if there is one.
    std::string route_query() const;

    // Posts one RDMA write to the peer's scratch buffer.
    bool write();
    PortQueues& port() const { return port_; }
    std::uint8_t port_number() const { return end_.port; }

private:
    static constexpr int not_begun = -1;

    struct FlowState {
        explicit FlowState(const Arrivals& in) : arrivals(in) {}

        const Arrivals& arrivals;
        std::optional<FlowQueues> queues;  // none if the port has no address for it
        Contact peer;
        std::uint32_t peer_connection = 0;
        // As errno, which is EINPROGRESS while a thread is at it.
        std::atomic<int> resolved{not_begun};
        std::atomic<int> connected{not_begun};
        unsigned datagrams_sent = 0;
        Deadline next_ready{Milliseconds(0)};
        bool message_sent = false;
        bool message_received = false;
        bool message_delivered = false;
    };
    using Outcome = std::atomic<int> FlowState::*;

    std::future<void> in_thread(const std::vector<FlowState*>& flows, Outcome outcome);
    bool connect_more();
    bool send_next(FlowState& flow) const;
    bool has_all(const FlowState& flow) const;

    PortQueues& port_;
    LinkEnd end_;
    std::uint64_t own_stamp_;
    unsigned small_;
    std::deque<FlowState> flows_;
    Deadline patience_{Milliseconds(0)};
    bool peer_is_ready_ = false;
    std::atomic<std::uint64_t> calls_{0};
    std::atomic<bool> tried_again_{false};
    // Last, so that they are waited for before the queues go.
    std::future<void> resolving_;
    std::future<void> connecting_;
};

}  // namespace ibp::fabric
