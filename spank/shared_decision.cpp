#include "shared_decision.h"

#include <sys/mman.h>

#include <cerrno>
#include <ctime>
#include <memory>
#include <new>
#include <system_error>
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

}  // namespace

SharedDecision::SharedDecision() {
    void* memory =
        mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    shared_ = new (memory) Shared{{}, {open}};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared_->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

// The first answer stands, also when a task that was given up for lost answers after all.
bool SharedDecision::settle(bool answer) {
    State state = shared_->state;
    while (state < yes && !shared_->state.compare_exchange_weak(state, answer ? yes : no)) {
    }
    return shared_->state == yes;
}

bool SharedDecision::get(const std::function<bool(Turn)>& decide, Milliseconds patience) {
    std::atomic<State>& state = shared_->state;
    if (state >= yes) return state == yes;

    // Short waits, since the mutex goes by the wall clock, which can be stepped.
    const Deadline deadline(patience);
    int locked = ETIMEDOUT;
    while (locked == ETIMEDOUT && state < yes && !deadline.passed()) {
        locked = lock_within(shared_->mutex, std::min(deadline.left(), Milliseconds(500)));
    }
    const auto unlock = [](pthread_mutex_t* mutex) { pthread_mutex_unlock(mutex); };
    const std::unique_ptr<pthread_mutex_t, decltype(unlock)> held(
        locked == 0 ? &shared_->mutex : nullptr, unlock);

    State seen = open;
    if (held && state.compare_exchange_strong(seen, taken)) return settle(decide(Turn::first));
    seen = state;
    if (seen < taken_over && state.compare_exchange_strong(seen, taken_over)) {
        return settle(decide(held ? Turn::first_died : Turn::first_is_late));
    }
    // Whoever took over only has a message to write.
    for (const Deadline soon(Milliseconds(500)); state < yes && !soon.passed();) {
        std::this_thread::sleep_for(Milliseconds(5));
    }
    return state >= yes ? state == yes : settle(decide(Turn::first_died));
}

}  // namespace ibp
