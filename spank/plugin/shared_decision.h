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

    // The first task to come calls `decide`, and the others wait for its answer. If that task dies
    // or is late they call it too, and are told why. The answer that is ready first stands, and
    // only its task calls `announce`.
    bool get(const std::function<bool(Turn)>& decide, const std::function<void()>& announce,
             Milliseconds patience);
    // Returns once another task has begun to decide, or patience has run out.
    void let_another_go_first(Milliseconds patience) const;

private:
    enum class Answer { none, yes, no };
    struct Shared {
        pthread_mutex_t mutex;  // robust, so that it tells of its holder's death
        std::atomic<bool> begun;
        std::atomic<Answer> answer;
        std::atomic<bool> announced;
    };

    // False if there is an answer first, or patience runs out.
    bool lock(Milliseconds patience);
    // False if another task was quicker.
    bool settle(bool answer);
    void await_announcement();

    Shared* shared_;
};

}  // namespace ibp
