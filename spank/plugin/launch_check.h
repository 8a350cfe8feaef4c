#pragma once

// The plugin does not probe. It starts the command, which probes, judges and words the answer.

#include "launch/handover.h"
#include "shared_decision.h"

namespace ibp {

// The command keeps the setting `timeout`. On an overloaded node, it can take over a second more to
// start and to say where the probe was.
inline Milliseconds time_for_check(const Plan& plan) {
    return plan.settings().timeout + Milliseconds(2000);
}

// Only the first task starts the command. Where that gives no answer, the limits alone are judged.
LaunchAnswer check_launch(const LaunchRequest& request, const Strings& environment,
                          SharedDecision::Turn turn);

}  // namespace ibp
