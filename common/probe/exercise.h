#pragma once

#include <cerrno>
#include <exception>

#include "probe/reply.h"
#include "probe/sysfs/host.h"
#include "probe/verbs/verbs.h"

namespace ibp {

// Tells the caller each step of one adapter's probe before it is taken, so that a hang or a crash
// can be named.
class TrialLog {
public:
    struct Stopped : std::exception {};

    TrialLog(std::size_t adapter, std::string device)
        : adapter_(adapter), device_(std::move(device)) {}

    std::size_t adapter() const { return adapter_; }
    std::size_t pinned() const { return static_cast<std::size_t>(trial_.pinned); }

    // `pins` is the most locked memory that the step can need; `amount` is as in Trial.
    void begin(Step step, std::size_t pins = 0, std::size_t amount = 0) {
        trial_.step = step;
        trial_.nth = ++times_taken_.at(static_cast<std::size_t>(step));
        trial_.amount = static_cast<std::int64_t>(amount);
        trial_.pinned += static_cast<std::int64_t>(pins);
        send(adapter_, "trial", trial_);
        errno = 0;  // some providers fail without setting it
    }

    void note_open() { is_open_ = true; }

    // Reports before it unwinds, since releasing what a sick device holds can hang.
    [[noreturn]] void fail(int error, const std::string& detail = "") {
        if (error == EAGAIN) {
            send(adapter_, "exhausted_cgroup", find_exhausted_cgroup(Tree(""), device_, !is_open_));
        }
        trial_.error = error;
        trial_.detail = detail;
        end(Trial::State::failed);
        throw Stopped();
    }

    void require(int error) {
        if (error != 0) fail(error);
    }

    void end(Trial::State state) {
        trial_.state = state;
        send(adapter_, "trial", trial_);
    }

private:
    std::size_t adapter_;
    std::string device_;
    Trial trial_;
    bool is_open_ = false;
    std::array<int, static_cast<std::size_t>(Step::close) + 1> times_taken_{};
};

// Does with a device what an MPI library does at start-up. `to_register` is for Depth::full.
void exercise(const Verbs& verbs, ibv_device* device, const std::vector<Port>& ports, Depth depth,
              Limit to_register, TrialLog& log);

}  // namespace ibp
