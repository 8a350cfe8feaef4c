#pragma once

#include "fabric/plan/messages.h"
#include "os/child.h"

namespace ibp::fabric {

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
