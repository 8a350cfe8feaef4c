#pragma once

#include <algorithm>
#include <chrono>

namespace ibp {

using Milliseconds = std::chrono::milliseconds;

class Deadline {
public:
    explicit Deadline(Milliseconds from_now) : end_(Clock::now() + from_now) {}

    Milliseconds left() const {
        return std::max(std::chrono::ceil<Milliseconds>(end_ - Clock::now()), Milliseconds(0));
    }
    int poll_timeout() const {
        return static_cast<int>(std::min(left(), Milliseconds(60'000)).count());
    }
    bool passed() const { return left().count() == 0; }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point end_;
};

}  // namespace ibp
