#include "shared_decision.h"

#include <cerrno>
#include <ctime>
#include <memory>
#include <thread>

namespace ibp {
namespace {

int lock_within(pthread_mutex_t& mutex, Milliseconds patience) {
    const auto end = (std::chrono::system_clock::now() + patience).time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
    const timespec when{seconds.count(), std::chrono::nanoseconds(end - seconds).count()};
    const int result = pthread_mutex_timedlock(&mutex, &when);
    if (result == EOWNERDEAD) pthread_mutex_consistent(&mutex);
    return result == EOWNERDEAD ? 0 : result;
}

void await(const std::atomic<bool>& flag, Milliseconds patience) {
    for (const Deadline deadline(patience); !flag && !deadline.passed();) {
        std::this_thread::sleep_for(Milliseconds(5));
    }
}

}  // namespace

bool SharedDecision::lock(Milliseconds patience) {
    // Short waits, since the mutex goes by the wall clock, which can be stepped.
    const Deadline deadline(patience);
    while (shared_->answer == Decided::none && !deadline.passed()) {
        const int error = lock_within(shared_->mutex, std::min(deadline.left(), Milliseconds(500)));
        if (error != ETIMEDOUT) return error == 0;
    }
    return false;
}

void SharedDecision::let_another_go_first(Milliseconds patience) const {
    await(shared_->begun, patience);
}

bool SharedDecision::get(const std::function<bool(Turn)>& decide,
                         const std::function<void()>& announce, Milliseconds patience) {
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> locked(
        lock(patience) ? &shared_->mutex : nullptr, pthread_mutex_unlock);
    if (shared_->answer == Decided::none) {
        Turn turn = Turn::first_is_late;
        if (locked) turn = shared_->begun.exchange(true) ? Turn::first_died : Turn::first;
        const Decided answer = decide(turn) ? Decided::yes : Decided::no;
        // Another task may have been quicker.
        if (Decided none = Decided::none; shared_->answer.compare_exchange_strong(none, answer)) {
            announce();
            shared_->announced = true;
        }
    }
    // A refused task exits, upon which srun may end the step before the reason has been written.
    await(shared_->announced, Milliseconds(500));
    // If the announcing task has died, the tasks after this one need not wait for it.
    shared_->announced = true;
    return shared_->answer == Decided::yes;
}

}  // namespace ibp
