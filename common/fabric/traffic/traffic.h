#pragma once

// A node's part in the test. Any call here can hang in a driver, so it belongs in a worker.

#include <functional>
#include <map>
#include <memory>

#include "fabric/traffic/exchange.h"
#include "os/child.h"

namespace ibp::fabric {

class Traffic {
public:
    // Is told what comes next, and again while it makes progress, so that a hang can be named.
    using Announce = std::function<void(const std::string& action)>;

    Traffic(const Verbs& verbs, Announce announce)
        : verbs_(verbs), announce_(std::move(announce)) {}

    // Opens the port, and completes `info`. Ports are numbered in the order of these calls.
    void open(PortInfo& info, const Tree& tree, const AddressWishes& wishes, bool bandwidth);

    // Returns as soon as everything has arrived, or when nothing more has for a while.
    // Throws if the driver fails.
    WorkResult carry_out(const WorkOrder& order);

    // Between orders: goes on with what is late. Tells whether anything still is.
    bool advance();

private:
    void start(const LinkEnd& end, const WorkOrder& order);
    void collect(std::size_t port);
    void await_arrivals();
    std::uint64_t measure(std::uint32_t link);

    const Verbs& verbs_;
    Announce announce_;
    std::uint64_t own_stamp_ = 0;
    std::vector<std::unique_ptr<PortQueues>> ports_;  // null for one that cannot send
    // A peer may get its order first, so datagrams can come for a link that is not yet known.
    std::map<std::uint32_t, Arrivals> arrivals_;
    std::map<std::uint32_t, Exchange> exchanges_;
    std::uint64_t progress_ = 0;  // rises with everything new that is sent or received
};

// Runs a node's Traffic in a process of its own, so that a driver which hangs or crashes takes
// nothing else with it. Its end takes away the peers' access to this node's memory.
class Worker {
public:
    // Opens the node's ports and completes their PortInfo. Where that fails, it sets
    // `node.trouble`.
    void start(NodeInfo& node, const AddressWishes& wishes, bool bandwidth, Deadline deadline);
    // After one answer with trouble, every answer has it.
    WorkResult carry_out(const WorkOrder& order, Deadline deadline);

private:
    // Nothing after setting `trouble_` and ending the child.
    template <class Message>
    std::optional<Message> receive(Child& child, Deadline deadline);
    std::string why_silent(Child& child, bool hung) const;

    std::optional<Child> child_;  // none if the node has no port to test
    std::string action_ = "loading libibverbs";
    std::string trouble_;
};

}  // namespace ibp::fabric
