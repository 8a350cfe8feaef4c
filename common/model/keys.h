#pragma once

// How records and enums get the names under which keyed_write.h writes them. Captures and histories
// are stored, and a running plugin talks to an upgraded command, so no key or word is renamed.

#include <tuple>

#include "text/text.h"

// Gives a record `visit_keys`, which calls its argument with the key of each of these members, and
// with the member. The key is the member's name, unless IBP_AS(key) follows that.
#define IBP_KEYS(...)                                                              \
    template <class Visit>                                                         \
    void visit_keys(Visit visit) {                                                 \
        constexpr auto count = std::tuple_size_v<decltype(std::tie(__VA_ARGS__))>; \
        static constexpr auto ibp_keys = split_names<count>(#__VA_ARGS__);         \
        visit_named(ibp_keys.data(), visit, __VA_ARGS__);                          \
    }
#define IBP_AS(key)

// The words for an enum's values, in their order: "auto, no, yes".
#define IBP_WORDS(Enum, words) \
    constexpr std::string_view words_for(Enum /*unused*/) { return words; }
// An enum whose words are the names of its values, and the same inside a record.
#define IBP_ENUM(Enum, ...)          \
    enum class Enum { __VA_ARGS__ }; \
    IBP_WORDS(Enum, #__VA_ARGS__)
#define IBP_MEMBER_ENUM(Enum, ...)   \
    enum class Enum { __VA_ARGS__ }; \
    friend IBP_WORDS(Enum, #__VA_ARGS__)

namespace ibp {

// Takes the first name off "a, b IBP_AS(c)": that is "a", and the next time "c".
constexpr std::string_view take_name(std::string_view& list) {
    const std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.find_first_not_of(", ", item.size()), list.size()));
    return item.substr(0, item.find(')')).substr(item.find('(') + 1);
}

template <std::size_t count>
constexpr auto split_names(std::string_view list) {
    std::array<std::string_view, count> names{};
    for (std::string_view& name : names) name = take_name(list);
    return names;
}

template <class Visit, class... Members>
void visit_named(const std::string_view* keys, Visit& visit, Members&... members) {
    (visit(*keys++, members), ...);
}

template <class Enum, class = decltype(words_for(Enum()))>
std::string name_of(Enum value) {
    std::string_view words = words_for(value);
    for (int place = 0; place < static_cast<int>(value); ++place) take_name(words);
    return std::string(take_name(words));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
    std::string_view words = words_for(Enum());
    for (int place = 0; !words.empty(); ++place) {
        if (take_name(words) == name) return static_cast<Enum>(place);
    }
    return std::nullopt;
}

}  // namespace ibp
