#pragma once

// The verbs objects that traffic between nodes needs. Constructors throw std::runtime_error.

#include <memory>

#include "probe/verbs/endpoint.h"

namespace ibp {

template <class Object>
using VerbsObject = std::unique_ptr<Object, int (*)(Object*)>;

// They lie on that NUMA node if they can. Null, with errno set, if there are none to be had.
std::shared_ptr<char> map_pages(std::size_t size, int numa_node = -1);

// Registered memory, in pages of its own.
struct Region {
    Region(const Verbs& verbs, ibv_pd* pd, std::size_t size, int access, int numa_node = -1);

    char* bytes() const { return pages.get(); }

    std::shared_ptr<char> pages;
    VerbsObject<ibv_mr> mr{nullptr, nullptr};
};

// One for each Library, in its order.
template <class Value>
using ByLibrary = std::array<Value, 2>;

// Where a peer may write.
struct Scratch {
    std::uint64_t address = 0;
    std::uint32_t key = 0;
};

struct Completion {
    enum class Kind : std::uint8_t { datagram, datagram_sent, message, message_sent, written };

    Kind kind;
    bool good;
    std::uint32_t flow;  // whose work it was; for a datagram, only its head can tell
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

    PortQueues(const Verbs& verbs, const Tree& tree, const std::string& device, int port,
               const ByLibrary<AddressWishes>& wishes, bool with_scratch);

    // Nothing can be sent from one that has an obstacle.
    const Endpoint& endpoint(std::size_t library) const { return endpoints_.at(library); }
    // The queue pair that receives datagrams; 0 if there is none.
    std::uint32_t inbox(std::size_t library) const;
    Scratch scratch() const;
    std::vector<Completion> poll();

private:
    friend class FlowQueues;
    // Null for a type that the adapter does not have.
    VerbsObject<ibv_qp> create_qp(const Endpoint& endpoint, ibv_qp_type type, std::uint32_t sends,
                                  std::uint32_t receives);
    void open_inbox(std::size_t library, std::uint32_t depth);
    void await_datagram(std::uint32_t slot);

    struct Inbox {
        Region heads;
        VerbsObject<ibv_qp> qp;
    };

    const Verbs& verbs_;
    VerbsObject<ibv_context> context_;
    ByLibrary<Endpoint> endpoints_;
    VerbsObject<ibv_pd> pd_{nullptr, nullptr};
    VerbsObject<ibv_cq> cq_{nullptr, nullptr};
    std::optional<Region> scratch_;
    // A queue pair belongs to one partition, so there are two only if the libraries' keys differ.
    ByLibrary<std::shared_ptr<Inbox>> inboxes_;
};

// A port's queues for one flow to one peer. Switches choose a path by the UDP source port, which
// drivers take from the queue pair or from the address handle, so each flow has its own of both.
class FlowQueues {
public:
    static constexpr std::uint32_t max_datagrams = 64;
    static constexpr std::uint32_t max_writes = 32;

    FlowQueues(PortQueues& port, std::size_t library, std::uint32_t flow);
    // Each makes its queue pair, if the adapter has that type.
    void open_outbox();
    void open_connection();

    const Endpoint& endpoint() const { return endpoint_; }
    bool has_datagrams() const { return outbox_ != nullptr; }
    // The reliable queue pair; 0 where there are none.
    std::uint32_t connection() const { return connection_ ? connection_->qp_num : 0; }
    // What is sent with that index begins with it. The message has index 0.
    void set_head(std::size_t index, std::string_view head);
    // That of the peer's message, once it has come.
    std::string_view received_head() const;

    // These give an errno, or 0. The first two can wait seconds for ARP, and may run in a thread.
    int resolve(const Address& peer);
    int connect(const Address& peer, std::uint32_t peer_connection);
    int send_datagram(std::uint32_t peer_inbox, std::size_t head_index, std::size_t size);
    int send_message();
    int write(const Scratch& to);

private:
    PortQueues& port_;
    const Endpoint& endpoint_;
    std::size_t library_;
    std::uint32_t flow_;
    Region memory_;
    VerbsObject<ibv_ah> route_;
    VerbsObject<ibv_qp> outbox_{nullptr, nullptr};
    VerbsObject<ibv_qp> connection_{nullptr, nullptr};
};

}  // namespace ibp
