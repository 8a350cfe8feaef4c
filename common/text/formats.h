// Numbers and times as text.
#pragma once

#include <array>
#include <cstdio>
#include <ctime>
#include <iomanip>
#include <sstream>

namespace ibp {

// Without "0x".
inline std::string hexadecimal(unsigned long long value, int least_digits = 1) {
    std::array<char, 24> text{};
    (void)std::snprintf(text.data(), text.size(), "%0*llx", least_digits, value);
    return text.data();
}

inline std::string hex_number(unsigned long long value) { return "0x" + hexadecimal(value); }

// In UTC, unless `zone` is localtime_r. Empty if the time is out of range.
inline std::string time_text(std::time_t time, const char* format,
                             decltype(&gmtime_r) zone = gmtime_r) {
    std::tm parts{};
    std::ostringstream text;
    if (zone(&time, &parts) != nullptr) text << std::put_time(&parts, format);
    return text.str();
}

}  // namespace ibp
