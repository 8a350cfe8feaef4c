#pragma once

// Plain values as keyed JSON, which keyed.h reads back. Records and enums take part through keys.h,
// and a type with a form of its own through `write_form` and `read_form`. What is false or empty is
// left out. It writes text at once, since a tree for each of the probe's lines would slow a launch.

#include <chrono>
#include <map>

#include "model/limit.h"

namespace ibp::keyed {

template <template <class...> class Template, class Type>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template, Template<Arguments...>> = true;

template <class Value, class = void>
inline constexpr bool has_form = false;
template <class Value>
inline constexpr bool has_form<Value, std::void_t<decltype(write_form(std::declval<Value>()))>> =
    true;

inline std::string in_quotes(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : printable(text)) (c == '"' || c == '\\' ? quoted += '\\' : quoted) += c;
    return quoted + '"';
}

template <class Value>
std::string write(const Value& value) {
    std::string text;
    if constexpr (has_form<Value>) {
        text = write_form(value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        text = in_quotes(value);
    } else if constexpr (std::is_same_v<Value, Limit>) {
        text = value == Limit::unlimited ? "\"unlimited\"" : std::to_string(value_of(value));
    } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
        text = std::to_string(value.count());
    } else if constexpr (std::is_enum_v<Value>) {
        text = in_quotes(name_of(value));
    } else if constexpr (std::is_same_v<Value, bool>) {
        text = value ? "true" : "false";
    } else if constexpr (std::is_integral_v<Value>) {
        text = std::to_string(value);
    } else if constexpr (is_a<std::optional, Value>) {
        text = value ? write(*value) : "null";
    } else if constexpr (is_a<std::vector, Value>) {
        text = '[' + join(mapped(value, write<typename Value::value_type>), ",") + ']';
    } else if constexpr (is_a<std::map, Value>) {
        const auto entry = [](const auto& one) {
            return write(one.first) + ':' + write(one.second);
        };
        text = '{' + join(mapped(value, entry), ",") + '}';
    } else {
        const_cast<Value&>(value).visit_keys([&](std::string_view key, const auto& member) {
            const std::string written = write(member);
            if (one_of(written, {"\"\"", "false", "null", "[]", "{}"})) return;
            text.append(text.empty() ? "{\"" : ",\"").append(key).append("\":").append(written);
        });
        text += text.empty() ? "{}" : "}";
    }
    return text;
}

}  // namespace ibp::keyed
