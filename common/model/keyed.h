// Reads what keyed_write.h writes. It skips keys that it does not know, so that releases can add
// some, and trusts nothing: text is made printable and numbers are bounded.
#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "model/keyed_write.h"

namespace ibp::keyed {

using Json = nlohmann::json;

template <class Value>
Json as_tree(const Value& value) {
    return Json::parse(write(value));
}

// ".adapters.ports.rate is not a whole number"
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
    if (!holds) throw Error(otherwise);
}

// Bounded, so that no arithmetic on a fact can overflow.
template <class Number>
Number read_number(const Json& json) {
    constexpr std::int64_t most = std::int64_t{1} << (sizeof(Number) < 8 ? 30 : 56);
    require(json.is_number_integer(), " is not a whole number");
    const std::int64_t number = json.get<std::int64_t>();
    require(number <= most && number >= (json.is_number_unsigned() ? 0 : -1), " is out of range");
    return static_cast<Number>(number);
}

template <class Value>
void read_member(const Json& json, std::string_view key, Value& value);

// Adds to `value`: a list grows, and a record keeps the members that `json` leaves out.
template <class Value>
void read(const Json& json, Value& value) {
    if constexpr (has_form<Value>) {
        read_form(json, value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        require(json.is_string(), " is not text");
        value = printable(json.get_ref<const std::string&>());
    } else if constexpr (std::is_same_v<Value, Limit>) {
        require(json.is_number_unsigned() || json == "unlimited", " is not a limit");
        value = json.is_string() ? Limit::unlimited : Limit{json.get<rlim_t>()};
    } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
        value = Value(read_number<int>(json));
    } else if constexpr (std::is_enum_v<Value>) {
        require(json.is_string(), " is not text");
        const auto known = from_name<Value>(json.get_ref<const std::string&>());
        if (!known) throw Error(" has a value that this release does not know");
        value = *known;
    } else if constexpr (std::is_same_v<Value, bool>) {
        require(json.is_boolean(), " is not true or false");
        value = json.get<bool>();
    } else if constexpr (std::is_integral_v<Value>) {
        value = read_number<Value>(json);
    } else if constexpr (is_a<std::optional, Value>) {
        read(json, value.emplace());
    } else if constexpr (is_a<std::vector, Value>) {
        require(json.is_array(), " is not a list");
        require(value.size() + json.size() <= 4096, " has more than 4096 items");
        for (const Json& item : json) read(item, value.emplace_back());
    } else if constexpr (is_a<std::map, Value>) {
        require(json.is_object(), " is not an object");
        for (const auto& item : json.items()) read(item.value(), value[printable(item.key())]);
    } else {
        require(json.is_object(), " is not an object");
        // By the keys that are there, since most lines of the probe's reply have only one or two.
        for (auto item = json.begin(); item != json.end(); ++item) {
            value.visit_keys([&, &name = item.key()](std::string_view key, auto& member) {
                if (key == name) read_member(*item, key, member);
            });
        }
    }
}

template <class Value>
void read_member(const Json& json, std::string_view key, Value& value) {
    try {
        if (!json.is_null()) read(json, value);
    } catch (const Error& error) {
        throw Error("." + std::string(key) + error.what());
    }
}

template <class Value>
void read_key(const Json& object, std::string_view key, Value& value) {
    const auto found = object.find(std::string(key));
    if (found != object.end()) read_member(*found, key, value);
}

// Nothing if `text` is not JSON of that shape.
template <class Record>
std::optional<Record> parse(std::string_view text) {
    try {
        Record record;
        read(Json::parse(text.begin(), text.end(), nullptr, false), record);
        return record;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace ibp::keyed
