#pragma once

// What the probe was doing, in words that can follow "while".

#include <string>

#include "model/facts.h"

namespace ibp {

// "loading libibverbs and its providers"
std::string describe(Stage stage);
// "creating the second completion queue (512 entries)"
std::string describe_last_step(const Adapter& adapter);

}  // namespace ibp
