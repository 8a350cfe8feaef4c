#pragma once

#include <algorithm>
#include <chrono>

namespace ibp {

using Milliseconds = std::chrono::milliseconds;

class Deadline {
public:
    using Clock = std::chrono::steady_clock;

    explicit Deadline(Milliseconds time, Clock::time_point from = Clock::now())
        : end_(from + time) {}

    Milliseconds left() const {
        return std::max(std::chrono::ceil<Milliseconds>(end_ - Clock::now()), Milliseconds(0));
    }
    int poll_timeout() const {
        return static_cast<int>(std::min(left(), Milliseconds(60'000)).count());
    }
    bool passed() const { return left().count() == 0; }

private:
    Clock::time_point end_;
};

}  // namespace ibp
