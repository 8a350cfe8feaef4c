#pragma once

// Plain values as keyed JSON, which keyed.h reads back. A record takes part through a function
//
//     template <class Visit> void keys(Record& record, Visit visit)
//
// that calls visit("key", record.member) for each member, and an enum through `words_for`. A type
// with a form of its own has `write_form` and `read_form`.
// What is false or empty is left out.

#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "model/limit.h"

namespace ibp::keyed {

using Json = nlohmann::json;

template <template <class...> class Template, class Type>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template, Template<Arguments...>> = true;

template <class Value, class = void>
inline constexpr bool has_form = false;
template <class Value>
inline constexpr bool has_form<Value, std::void_t<decltype(write_form(std::declval<Value>()))>> =
    true;

template <class Value>
Json write(const Value& value) {
    if constexpr (has_form<Value>) {
        return write_form(value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        return printable(value);
    } else if constexpr (std::is_same_v<Value, Limit>) {
        return value == Limit::unlimited ? Json("unlimited") : Json(value_of(value));
    } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
        return value.count();
    } else if constexpr (std::is_enum_v<Value>) {
        return words_for(value).at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_integral_v<Value>) {
        return value;
    } else if constexpr (is_a<std::optional, Value>) {
        return value ? write(*value) : Json();
    } else if constexpr (is_a<std::vector, Value>) {
        Json array = Json::array();
        for (const auto& item : value) array.push_back(write(item));
        return array;
    } else if constexpr (is_a<std::map, Value>) {
        Json object = Json::object();
        for (const auto& [key, item] : value) object[printable(key)] = write(item);
        return object;
    } else {
        Json object = Json::object();
        keys(const_cast<Value&>(value), [&](const char* key, const auto& member) {
            Json written = write(member);
            const bool blank = written.is_string()    ? written.get_ref<std::string&>().empty()
                               : written.is_boolean() ? !written.get<bool>()
                                                      : written.empty();
            if (!blank) object[key] = std::move(written);
        });
        return object;
    }
}

}  // namespace ibp::keyed
