#pragma once

// What passes over one link. Both ends do the same, side by side:
//
//  1. send paced small datagrams, then a few of the full MTU;
//  2. on hearing from the other end, connect to the queue pair that its datagrams name;
//  3. say so with a "ready" datagram, and on hearing the same send one reliable message.

#include <future>

#include "fabric/plan/messages.h"
#include "os/deadline.h"
#include "probe/verbs/queues.h"

namespace ibp::fabric {

// How every packet begins. A datagram's length tells its kind.
struct Head {
    std::uint64_t stamp;
    std::uint64_t scratch_address;
    std::uint32_t scratch_key;
    std::uint32_t link;
    std::uint64_t connection;
};

// Tells a packet of this run, for that rank. Where two nodes have the same address, what one sends
// to the other comes back to itself, and must not count.
inline std::uint64_t stamp_for(const WorkOrder& order, std::uint32_t rank) {
    return order.token + rank;
}

// Takes any bytes. Nothing unless they are a head with that stamp.
std::optional<Head> read_head(std::string_view bytes, std::uint64_t stamp);

struct Arrivals {
    // Tells whether it was news.
    bool count(const Head& from, std::size_t size);

    std::optional<Head> head;
    std::uint8_t small = 0;
    std::uint8_t full = 0;
    bool ready = false;
};

class Exchange {
public:
    Exchange(PortQueues& port, const LinkEnd& end, const WorkOrder& order,
             const Arrivals& arrivals);

    // Takes the next step, which is at most one datagram. Tells whether there was a new one.
    bool advance();
    void take(const Completion& completion);

    // It has yet to send what depends on no peer.
    bool sending() const { return state_ <= Handshake::sending || state_ == Handshake::connecting; }
    bool complete() const;
    LinkCounts counts() const;

    // Posts one RDMA write to the peer's scratch buffer.
    bool write();
    PortQueues& port() const { return port_; }

private:
    enum class Handshake { resolving, sending, listening, connecting, ready, message_sent, failed };

    // Whether the call that runs in a thread has returned, and went well.
    bool call_succeeded();
    bool went_well(int error);
    void say_ready();

    PortQueues& port_;
    LinkQueues queues_;
    const Arrivals& arrivals_;
    std::uint64_t own_stamp_;
    std::uint32_t link_;
    unsigned small_;
    Handshake state_ = Handshake::resolving;
    unsigned datagrams_sent_ = 0;
    Deadline next_ready_{Milliseconds(0)};
    bool message_received_ = false;
    bool message_delivered_ = false;
    int error_ = 0;
    std::future<int> call_;  // last, so that it is waited for before the queues go
};

}  // namespace ibp::fabric
