#pragma once

#include <sys/types.h>

#include "fabric/plan/messages.h"
#include "os/deadline.h"
#include "os/fd.h"

namespace ibp::fabric {

// Runs a node's Traffic in a process of its own, so that a driver which hangs or crashes takes
// nothing else with it. Its end takes away the peers' access to this node's memory.
class Worker {
public:
    Worker() = default;
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { stop(); }

    // Opens the card's ports and completes it. Where that fails, the card gets its trouble.
    void start(Card& card, const AddressWishes& wishes, bool bandwidth, Deadline deadline);
    // After one answer with trouble, every answer has it.
    Answer carry_out(const Order& order, Deadline deadline);

private:
    // Nothing after setting `trouble_`.
    template <class Message>
    std::optional<Message> receive(Deadline deadline);
    std::optional<std::string> read_line(Deadline deadline);
    // Tells how the worker ended. One that cannot be killed is not waited for.
    std::string stop();

    pid_t pid_ = -1;
    Fd socket_;
    std::string unread_;
    std::string action_ = "loading libibverbs";
    std::string trouble_;
};

}  // namespace ibp::fabric
