#pragma once

// How records and enums get the names under which keyed_write.h writes them. Captures and histories
// are stored, and a running plugin talks to an upgraded command, so no such member or word is
// renamed.

#include "text/text.h"

// Calls `visit` with the name of each of these members, and with the member.
#define IBP_VISIT(...) visit_named(#__VA_ARGS__, visit, __VA_ARGS__)
// In a record whose keys are all the names of its members.
#define IBP_KEYS(...)              \
    template <class Visit>         \
    void visit_keys(Visit visit) { \
        IBP_VISIT(__VA_ARGS__);    \
    }

namespace ibp {

template <class Visit, class... Members>
void visit_named(std::string_view names, Visit& visit, Members&... members) {
    const auto next_name = [&] {
        const std::string_view name = names.substr(0, names.find(','));
        names.remove_prefix(std::min(name.size() + 1, names.size()));
        return trim(name);
    };
    (visit(next_name(), members), ...);
}

// For an enum that has a function `words_for`, which lists its words in its own order.
template <class Enum, class = decltype(words_for(Enum()))>
std::string name_of(Enum value) {
    return words_for(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
    const auto words = words_for(Enum());
    const auto found = std::find(words.begin(), words.end(), name);
    return found == words.end() ? std::nullopt
                                : std::optional(static_cast<Enum>(found - words.begin()));
}

}  // namespace ibp
