#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <string>
#include <system_error>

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

    // From a task to root. It is the job's word, and so only a reason to look.
    enum class Fault : char { none, met, refused_for };
    void report(Fault fault) { shared_->fault = fault; }
    Fault fault() const { return shared_->fault; }

    // How the launch found the links. Root only hands it on. One that is too long is dropped.
    void keep_marks(const std::string& line) {
        if (!line.empty() && line.size() <= max_marks) line.copy(marks_, max_marks);
    }
    std::string marks() const { return {marks_, strnlen(marks_, max_marks)}; }

private:
    enum class Decided { none, yes, no };
    struct Shared {
        pthread_mutex_t mutex;  // robust, so that it tells of its holder's death
        std::atomic<bool> begun;
        std::atomic<Decided> answer;
        std::atomic<bool> announced;
        std::atomic<Fault> fault;
    };

    // False if there is an answer first, or patience runs out.
    bool lock(Milliseconds patience);

    static constexpr std::size_t max_marks = 64 << 10;
    Shared* shared_;
    char* marks_;  // its pages cost nothing until they are written
};

// All else runs as the user.
inline SharedDecision::SharedDecision() {
    void* memory = mmap(nullptr, sizeof(Shared) + max_marks, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    shared_ = new (memory) Shared{{}, {false}, {Decided::none}, {false}, {Fault::none}};
    marks_ = static_cast<char*>(memory) + sizeof(Shared);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared_->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

}  // namespace ibp
