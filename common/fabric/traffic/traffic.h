#pragma once

// A node's part in the test. Any call here can hang in a driver, so it belongs in a worker.

#include "fabric/traffic/exchange.h"
#include "os/child.h"

namespace ibp::fabric {

// Longer than a sound worker waits for a dead peer without a word.
inline constexpr Milliseconds silence_of_a_hang(3500);

// What a node's ports are opened with.
struct TrafficSetup {
    ByLibrary<AddressWishes> wishes = {};
    std::vector<Card> cards = {};
    bool bandwidth = false;
};

class Traffic {
public:
    // Is told what comes next, and again while it makes progress, so that a hang can be named.
    using Announce = std::function<void(const std::string& action)>;

    Traffic(const Verbs& verbs, Tree tree, Announce announce)
        : verbs_(verbs), tree_(std::move(tree)), announce_(std::move(announce)) {}

    // Puts the ports in the order in which NCCL numbers them, opens them and completes them.
    void open(std::vector<PortInfo>& ports, const TrafficSetup& setup);

    // Returns as soon as everything has arrived, or when nothing more has for a while.
    // Throws if the driver fails.
    WorkResult carry_out(const WorkOrder& order);

    // Between orders: goes on with what is late. Tells whether anything still is.
    bool advance();

private:
    struct OpenPort {
        std::unique_ptr<PortQueues> queues;  // null if it cannot send
        ByLibrary<bool> used_by;
        PortDetail detail;

        // The first round sends only as the job would. The second tries both ways, to tell why.
        ByLibrary<std::size_t> libraries(Phase round) const;
    };

    void open_port(PortInfo& info, const TrafficSetup& setup);
    Introduction prepare(const WorkOrder& order);
    void start(const WorkOrder& order, Milliseconds arp_time);
    void collect(PortQueues& port);
    void await_arrivals(Deadline limit);
    std::uint64_t measure(std::uint32_t link);
    void add_counts(WorkResult& answer);

    const Verbs& verbs_;
    Tree tree_;
    Announce announce_;
    std::uint64_t own_stamp_ = 0;
    std::vector<OpenPort> ports_;
    // A peer may get its order first, so datagrams can come for a link that is not yet known.
    std::map<std::uint32_t, Arrivals> arrivals_;   // by flow
    std::map<std::uint32_t, Exchange> exchanges_;  // by link
    std::uint64_t progress_ = 0;  // rises with everything new that is sent or received
};

// What only a node can tell about a port that has failed, but for its card and its route.
void describe_port(const Tree& tree, const PortQueues& port, PortDetail& detail);

// Runs a node's Traffic in a process of its own, so that a driver which hangs or crashes takes
// nothing else with it. Its end takes away the peers' access to this node's memory.
class Worker {
public:
    // Opens the node's ports and completes their PortInfo. Where that fails, it sets
    // `node.trouble`.
    void start(NodeInfo& node, const TrafficSetup& setup, Deadline deadline);
    // After one answer with trouble, every answer has it.
    WorkResult carry_out(WorkOrder order, Deadline deadline);

private:
    // Nothing after setting `trouble_` and ending the child.
    template <class Message>
    std::optional<Message> receive(Deadline deadline);
    std::string why_silent(bool hung);

    std::unique_ptr<Child> child_;  // null if the node has no port to test
    std::string action_ = "loading libibverbs";
    std::string trouble_;
};

}  // namespace ibp::fabric
