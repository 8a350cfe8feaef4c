#pragma once

// What `write(value).dump()` gives, but for the order of the keys, at a fraction of its cost. The
// probe sends some twenty lines for each adapter, and building each as a tree would slow a launch.

#include "model/keyed_write.h"

namespace ibp::keyed {

inline void close_list(std::string& text, char bracket) {
    if (text.back() == ',') text.pop_back();
    text += bracket;
}

template <class Value>
void append_text(std::string& text, const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
        text += '"';
        for (const char c : printable(value)) (c == '"' || c == '\\' ? text += '\\' : text) += c;
        text += '"';
    } else if constexpr (std::is_same_v<Value, bool>) {
        text += value ? "true" : "false";
    } else if constexpr (std::is_integral_v<Value>) {
        text += std::to_string(value);
    } else if constexpr (has_form<Value> || is_a<std::map, Value> || is_a<std::optional, Value> ||
                         std::is_same_v<Value, Limit> ||
                         std::is_same_v<Value, std::chrono::milliseconds>) {
        text += write(value).dump();
    } else if constexpr (std::is_enum_v<Value>) {
        append_text(text, std::string(words_for(value).at(static_cast<std::size_t>(value))));
    } else if constexpr (is_a<std::vector, Value>) {
        text += '[';
        for (const auto& item : value) {
            append_text(text, item);
            text += ',';
        }
        close_list(text, ']');
    } else {
        text += '{';
        keys(const_cast<Value&>(value), [&](const char* key, const auto& member) {
            const std::size_t start = text.size();
            const std::size_t written = text.append("\"").append(key).append("\":").size();
            append_text(text, member);
            const bool blank = one_of(std::string_view(text).substr(written),
                                      {"\"\"", "false", "null", "[]", "{}"});
            blank ? text.resize(start) : text.push_back(',');
        });
        close_list(text, '}');
    }
}

}  // namespace ibp::keyed
