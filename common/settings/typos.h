#pragma once

// What a word that cannot be obeyed may have meant, so that a typo never makes the tool do more.

#include "settings/load.h"

namespace ibp {

std::string nearest_key(std::string_view word);

// The keys that `word` may be a misspelling of, "nodes" and "config" among them.
Strings likely_keys(const std::string& word);

// Takes a word only so far as it lowers the mode or a limit, and marks its key as in doubt.
// A value that cannot be read counts as the lowest.
void restrain(Configuration& configuration, const Word& word);

// For a file that cannot be obeyed at all, and may have held any word.
void restrain_all(Configuration& configuration);

}  // namespace ibp
