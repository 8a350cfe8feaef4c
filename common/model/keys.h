#pragma once

// How records and enums get the names under which keyed_write.h writes them. Captures and histories
// are stored, and a running plugin talks to an upgraded command, so no such member or word is
// renamed.

#include "text/text.h"

// Calls `visit` with the name of each of these members, and with the member. A record has it once.
#define IBP_VISIT(...) visit_named<decltype(this)>(#__VA_ARGS__, visit, __VA_ARGS__)
// In a record whose keys are all the names of its members.
#define IBP_KEYS(...)              \
    template <class Visit>         \
    void visit_keys(Visit visit) { \
        IBP_VISIT(__VA_ARGS__);    \
    }

namespace ibp {

template <class Record>
const Strings& keys_of(const char* names) {
    static const Strings keys = nonempty_pieces(names, ',');
    return keys;
}

template <class Record, class Visit, class... Members>
void visit_named(const char* names, Visit& visit, Members&... members) {
    auto key = keys_of<Record>(names).begin();
    (visit(*key++, members), ...);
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
