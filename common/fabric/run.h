#pragma once

// One rank's way through a run. Every rank passes the same barriers:
//
//     put a card | rank 0 puts orders | put an answer | rank 0 puts orders | ... until "stop"

#include <functional>

#include "fabric/mailbox.h"
#include "fabric/plan/conductor.h"

namespace ibp::fabric {

struct Participant {
    Card card;
    // Is called only if the card has a node.
    std::function<Answer(const Order&, Deadline)> carry_out;
    bool bandwidth = false;
    // Measuring takes a turn for each flow of a node, and each turn gets this long.
    Milliseconds turn_timeout{0};
};

struct RunResult {
    // On rank 0, once the cards have come.
    std::optional<Conductor> conductor;
    std::optional<MeetingFailed> failure;
};

RunResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline);

}  // namespace ibp::fabric
