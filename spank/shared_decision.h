#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>

#include "os/deadline.h"

namespace ibp {

// One decision for all the tasks of a step on this node. It is made before they are forked, in
// memory that they share until they exec, and it lasts as long as slurmstepd.
class SharedDecision {
public:
    enum class Turn { first, first_died, first_is_late };

    SharedDecision();

    // The first task to come calls `decide`; the others wait for its answer. If that task dies or
    // is late, another decides in its place, and is told why.
    bool get(const std::function<bool(Turn)>& decide, Milliseconds patience);

private:
    enum State { open, taken, taken_over, yes, no };
    struct Shared {
        pthread_mutex_t mutex;
        std::atomic<State> state;
    };

    bool settle(bool answer);

    Shared* shared_;
};

}  // namespace ibp
