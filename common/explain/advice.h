#pragma once

#include "explain/diagnosis.h"
#include "model/finding.h"

namespace ibp::explain {

struct Advice {
    std::string message;  // what the code means
    Remedy remedy;
    std::string confirm;  // a command
};

// A log shows less than a node does, so the exact fix comes from the command that confirms it.
Advice advice_for(const Cause& cause);

}  // namespace ibp::explain
