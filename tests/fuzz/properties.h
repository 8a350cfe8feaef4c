#pragma once

// What must hold of each parser for any bytes. The unit tests feed these from a seeded generator,
// and `./dev fuzz` from libFuzzer.

#include <stdexcept>
#include <string>
#include <vector>

#include "text/text.h"

namespace ibp {

struct Property {
    std::string name;
    void (*check)(const std::string& bytes);  // throws std::logic_error where it does not hold
    Strings pieces;                           // what its inputs are made of
};

inline void require(bool holds, const char* what) {
    if (!holds) throw std::logic_error(what);
}

const std::vector<Property>& properties();

Property fabric_messages();
Property job_files();
Property job_variable_values();
Property whole_findings();
Property histories();
Property job_logs();

}  // namespace ibp
