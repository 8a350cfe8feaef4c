#pragma once

// The verbs objects that traffic between nodes needs. Constructors throw std::runtime_error.

#include <memory>
#include <string_view>
#include <vector>

#include "probe/verbs/endpoint.h"

namespace ibp {

template <class Object>
using VerbsObject = std::unique_ptr<Object, int (*)(Object*)>;

// Registered memory.
struct Region {
    Region(const Verbs& verbs, ibv_pd* pd, std::size_t size, int access);

    std::vector<char> bytes;
    VerbsObject<ibv_mr> mr;
};

// Where a peer may write.
struct Scratch {
    std::uint64_t address = 0;
    std::uint32_t key = 0;
};

struct Completion {
    enum class Kind : std::uint8_t { datagram, datagram_sent, message, message_sent, written };

    Kind kind;
    bool good;
    std::uint32_t link;  // whose work it was; for a datagram, only its head can tell
    std::size_t size;    // of what arrived
    std::string head;    // of a datagram
};

// What all the links of one port share.
class PortQueues {
public:
    static constexpr std::size_t head_bytes = 32;
    // How many datagrams can wait to be polled.
    static constexpr std::uint32_t slots = 4000;
    // As ib_write_bw writes by default.
    static constexpr std::size_t write_bytes = 65536;

    // If the endpoint has an obstacle, nothing else may be called.
    PortQueues(const Verbs& verbs, const Tree& tree, const std::string& device, int port,
               const AddressWishes& wishes, bool with_scratch);

    const Endpoint& endpoint() const { return endpoint_; }
    // The queue pair that receives datagrams.
    std::uint32_t inbox() const { return inbox_->qp_num; }
    Scratch scratch() const;
    std::vector<Completion> poll();

private:
    friend class LinkQueues;
    VerbsObject<ibv_qp> create_qp(ibv_qp_type type, std::uint32_t sends, std::uint32_t receives);
    void await_datagram(std::uint32_t slot);

    const Verbs& verbs_;
    VerbsObject<ibv_context> context_;
    Endpoint endpoint_;
    VerbsObject<ibv_pd> pd_{nullptr, nullptr};
    VerbsObject<ibv_cq> cq_{nullptr, nullptr};
    std::optional<Region> heads_;
    std::optional<Region> scratch_;
    VerbsObject<ibv_qp> inbox_{nullptr, nullptr};
};

// A port's queues towards one peer. Even datagrams get their own, so that those which cannot leave
// for one peer hold up none for another.
class LinkQueues {
public:
    static constexpr std::uint32_t max_datagrams = 128;
    static constexpr std::uint32_t max_writes = 32;

    LinkQueues(PortQueues& port, std::uint32_t link, const Address& peer, std::uint32_t peer_inbox);

    std::size_t mtu() const { return std::min(port_.endpoint().address().mtu, peer_.mtu); }
    // The reliable queue pair; 0 where there are none.
    std::uint32_t connection() const { return connection_ ? connection_->qp_num : 0; }
    // Every datagram and message begins with it.
    void set_head(std::string_view head);
    // That of the peer's message, once it has come.
    std::string_view received_head() const;

    // These give an errno, or 0. The first two can wait seconds for ARP, and may run in a thread.
    int resolve();
    int connect(std::uint32_t peer_connection);
    int send_datagram(std::size_t size);
    int send_message();
    int write(const Scratch& to);

private:
    PortQueues& port_;
    std::uint32_t link_;
    Address peer_;
    std::uint32_t peer_inbox_;
    Region memory_;
    VerbsObject<ibv_ah> route_;
    VerbsObject<ibv_qp> outbox_;
    VerbsObject<ibv_qp> connection_{nullptr, nullptr};
};

}  // namespace ibp
