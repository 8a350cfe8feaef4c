#pragma once

#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace ibp {

// Nodes that are unlike most of those whose names differ from theirs only in digits.
struct Difference {
    std::string trait;
    std::string value;
    std::string usual;
    Strings nodes;
};

std::vector<Difference> differences_of(const Fleet& fleet);

}  // namespace ibp
