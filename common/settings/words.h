#pragma once

#include "text/text.h"

namespace ibp {

// `key=value`, or a stray word, which has no value.
struct Word {
    std::string key;  // in lower case, with '_' for '-'
    std::optional<std::string> value;
};

// The words of one line, without its comment and its quotes.
std::vector<Word> words_of(std::string_view line);

}  // namespace ibp
