#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "text/ranges.h"

namespace ibp {

using Strings = std::vector<std::string>;

inline constexpr std::string_view decimal_digits = "0123456789";

bool starts_with(std::string_view text, std::string_view prefix);
bool holds(std::string_view text, std::string_view part);
// As people count: mlx5_2 before mlx5_10.
bool comes_before(const std::string& a, const std::string& b);
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
// What follows the first `before`; empty if there is none.
std::string_view after(std::string_view text, std::string_view before);
// The same, up to `until` or the end.
std::string_view between(std::string_view text, std::string_view before, char until);

// The pieces between separators, empty ones included.
Strings split(std::string_view text, char separator);
// The same, trimmed and without the empty ones.
Strings nonempty_pieces(std::string_view text, char separator);
// What stands between spaces and tabs.
Strings fields_of(std::string_view line);
// The NAME=VALUE among those. Of two with one name, the first counts.
std::map<std::string, std::string> assignments_in(std::string_view line);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
// The lines of a text, whichever system or editor saved it.
Strings lines_of(std::string text);
std::string join(const Strings& pieces, std::string_view separator);
// For exec: null-terminated, and pointing into `strings`.
std::vector<char*> c_strings(const Strings& strings);

// Printable ASCII, with every other byte as \xNN. Text from outside passes through this once,
// where it comes in, and is then safe for a terminal, for syslog and for JSON.
std::string printable(std::string_view text);
// The same, but for its newlines.
std::string printable_lines(std::string_view text);
// Printable, and cut to a length that suits a message.
std::string excerpt(std::string_view text);
// Letters, digits and `others` stay; the rest becomes '_'.
std::string keep_characters(std::string_view text, std::string_view others);
// Quoted, if it must be, to be one word in a command that people paste.
std::string shell_word(std::string_view text);

// strerror, made printable.
std::string error_text(int error);
// "1 port", "2 ports".
template <class Count>
std::string counted(Count count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}
// 2500 as "2.5".
std::string thousandths(std::int64_t value);

template <class Number = std::int64_t>
std::optional<Number> to_number(std::string_view text, int base = 10) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value, base);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
    return value;
}

// "2.5 Gb/sec" is {2500, "gb/sec"}.
struct Quantity {
    std::int64_t thousandths;
    std::string unit;
};
std::optional<Quantity> to_quantity(std::string_view text);

inline void add_once(Strings& list, const std::string& item) {
    if (!contains(list, item)) list.push_back(item);
}

inline Strings without_empty(Strings list) {
    list.erase(std::remove(list.begin(), list.end(), ""), list.end());
    return list;
}

inline bool one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
    return contains(choices, text);
}

}  // namespace ibp
