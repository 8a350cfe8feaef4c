#pragma once

#include <cerrno>
#include <exception>
#include <string>

#include "probe/wire.h"

namespace ibp {

// Tells the caller each step of one adapter's probe before it is taken, so that a hang or a crash
// can be named.
class TrialLog {
public:
    struct Stopped : std::exception {};

    explicit TrialLog(std::size_t adapter) : adapter_(adapter) {}

    std::size_t adapter() const { return adapter_; }
    std::size_t pinned() const { return static_cast<std::size_t>(trial_.pinned); }

    void begin(Step step, const std::string& action, std::size_t pins = 0) {
        trial_.step = step;
        trial_.action = action;
        trial_.pinned += static_cast<std::int64_t>(pins);
        send(trial_, adapter_);
        errno = 0;  // some providers fail without setting it
    }

    // Reports before it unwinds, since releasing what a sick device holds can hang.
    [[noreturn]] void fail(int error, const std::string& detail = "") {
        trial_.error = error;
        trial_.detail = detail;
        end(Trial::State::failed);
        throw Stopped();
    }

    void end(Trial::State state) {
        trial_.state = state;
        send(trial_, adapter_);
    }

private:
    std::size_t adapter_;
    Trial trial_;
};

}  // namespace ibp
