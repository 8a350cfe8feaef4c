#pragma once

// One rank's way through a run. Every rank passes the same barriers:
//
//     put a NodeInfo | rank 0 puts orders | put a result | rank 0 puts orders | ... until "stop"

#include <functional>
#include <stdexcept>

#include "fabric/plan/conductor.h"
#include "fabric/pmi/rendezvous.h"

namespace ibp::fabric {

// The launcher has failed, or a barrier has run out of time.
struct MeetingFailed : std::runtime_error {
    explicit MeetingFailed(const RendezvousError& error)
        : std::runtime_error(error.message), timed_out(error.timed_out) {}

    bool timed_out;
};

struct Participant {
    NodeInfo node;
    // Is called only if the node has a name.
    std::function<WorkResult(const WorkOrder&, Deadline)> carry_out;
    bool bandwidth = false;
    // Measuring takes a batch for each flow of a node, and each batch gets this long.
    Milliseconds batch_timeout{0};
};

struct ProtocolResult {
    // On rank 0, once every NodeInfo has come.
    std::optional<Conductor> conductor;
    std::optional<MeetingFailed> failure;
};

ProtocolResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline);

}  // namespace ibp::fabric
