#pragma once

#include <functional>

#include "input.h"

namespace ibp {

enum class Accept {
    only_text,  // since a part that was skipped as noise could hide a failure
    any_bytes,  // unless the whole file is compressed
};

// Hands over the file in pieces, and closes it. Tells what went wrong, if anything did, with the
// file's name. `take` may throw, and gets an empty piece at the end.
std::string read_input(InputFile file, Accept accept,
                       const std::function<void(std::string_view)>& take);

}  // namespace ibp
