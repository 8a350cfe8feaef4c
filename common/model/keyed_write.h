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

inline void append_text(std::string& json, std::string_view text) {
    json += '"';
    const auto is_odd = [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; };
    if (any(text, is_odd)) {
        json += replaced(replaced(printable(text), "\\", "\\\\"), "\"", "\\\"");
    } else {
        json += text;
    }
    json += '"';
}

// What stands before a member's value.
inline std::string& append_key(std::string& json, std::string_view key) {
    append_text(json, key);
    return json += ':';
}

inline void close_list(std::string& json, char bracket) {
    if (json.back() == ',') json.pop_back();
    json += bracket;
}

template <class Value>
bool is_empty(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string> || is_a<std::vector, Value> ||
                  is_a<std::map, Value>) {
        return value.empty();
    } else if constexpr (std::is_same_v<Value, bool> || is_a<std::optional, Value>) {
        return !value;
    }
    return false;
}

// With a comma behind it.
template <class Value>
void append(std::string& json, const Value& value) {
    if constexpr (has_form<Value>) {
        json += write_form(value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        append_text(json, value);
    } else if constexpr (std::is_same_v<Value, Limit>) {
        json += value == Limit::unlimited ? "\"unlimited\"" : std::to_string(value_of(value));
    } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
        json += std::to_string(value.count());
    } else if constexpr (std::is_enum_v<Value>) {
        append_text(json, name_of(value));
    } else if constexpr (std::is_same_v<Value, bool>) {
        json += value ? "true" : "false";
    } else if constexpr (std::is_integral_v<Value>) {
        json += std::to_string(value);
    } else if constexpr (is_a<std::optional, Value>) {
        if (value) return append(json, *value);
        json += "null";
    } else if constexpr (is_a<std::vector, Value>) {
        json += '[';
        for (const auto& item : value) append(json, item);
        close_list(json, ']');
    } else if constexpr (is_a<std::map, Value>) {
        json += '{';
        for (const auto& [key, item] : value) append(append_key(json, key), item);
        close_list(json, '}');
    } else {
        json += '{';
        const_cast<Value&>(value).visit_keys([&](std::string_view key, const auto& member) {
            if (is_empty(member)) return;
            const std::size_t start = json.size();
            const std::size_t written = append_key(json, key).size();
            append(json, member);
            // A record whose members were all left out.
            if (json.size() == written + 3 && json[written] == '{') json.resize(start);
        });
        close_list(json, '}');
    }
    json += ',';
}

template <class Value>
std::string write(const Value& value) {
    std::string json;
    append(json, value);
    json.pop_back();
    return json;
}

}  // namespace ibp::keyed
