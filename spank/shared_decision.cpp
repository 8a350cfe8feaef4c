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

bool SharedDecision::get(const std::function<bool(Turn)>& decide,
                         const std::function<void()>& announce, Milliseconds patience) {
    std::atomic<State>& state = shared_->state;
    // Short waits, since the mutex goes by the wall clock, which can be stepped.
    const Deadline deadline(patience);
    int locked = ETIMEDOUT;
    while (locked == ETIMEDOUT && state < yes && !deadline.passed()) {
        locked = lock_within(shared_->mutex, std::min(deadline.left(), Milliseconds(500)));
    }
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> held(
        locked == 0 ? &shared_->mutex : nullptr, pthread_mutex_unlock);
    if (state >= yes) return state == yes;

    State seen = open;
    const bool first = held && state.compare_exchange_strong(seen, deciding);
    const Turn stand_in = held ? Turn::first_died : Turn::first_is_late;
    const bool answer = decide(first ? Turn::first : stand_in);

    // The first answer stands, also when a task that was given up for lost answers after all.
    seen = state;
    if (seen < announcing && state.compare_exchange_strong(seen, announcing)) {
        announce();
        state = answer ? yes : no;
    }
    for (const Deadline soon(Milliseconds(500)); state < yes && !soon.passed();) {
        std::this_thread::sleep_for(Milliseconds(5));
    }
    // If the task that was announcing has died, the tasks after this one need not wait for it.
    seen = announcing;
    state.compare_exchange_strong(seen, answer ? yes : no);
    return state >= yes ? state == yes : answer;
}

}  // namespace ibp
