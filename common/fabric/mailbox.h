#pragma once

#include <stdexcept>

#include "fabric/plan/messages.h"
#include "fabric/pmi/rendezvous.h"

namespace ibp::fabric {

// The launcher has failed, or a barrier has run out of time.
struct MeetingFailed : std::runtime_error {
    explicit MeetingFailed(const RendezvousError& error)
        : std::runtime_error(error.message), timed_out(error.timed_out) {}

    bool timed_out;
};

// Messages of any length in the launcher's store, whose values are short. Throws MeetingFailed.
struct Mailbox {
    // A key has at most 13 letters and digits.
    void put(const std::string& key, const std::string& text);
    void barrier();
    // Empty if what that rank has put is not whole.
    std::string get(std::uint32_t rank, const std::string& key);

    Rendezvous& rendezvous;
    Deadline deadline;
};

}  // namespace ibp::fabric
