#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ibp::explain {

// Cuts bytes into lines without colour codes or NULs, however the bytes arrive. A carriage return
// also ends a line, since progress bars are drawn with it.
class LineCutter {
public:
    // A longer line comes in parts that overlap, so that nothing is lost at a cut.
    static constexpr std::size_t longest = 32768;
    static constexpr std::size_t overlap = 1024;

    using Taker = std::function<void(std::string_view line, std::uint64_t number)>;
    explicit LineCutter(Taker take) : take_(std::move(take)) {}

    void feed(std::string_view bytes);
    void finish();

private:
    void keep(std::string_view bytes);
    void hand_over(std::string_view line);

    Taker take_;
    std::string unfinished_;
    std::string cleaned_;
    std::uint64_t number_ = 1;
};

}  // namespace ibp::explain
