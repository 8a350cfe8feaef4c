#pragma once

#include "explain/diagnosis.h"

namespace ibp::explain {

// `files` are the names that quotes refer to, and empty for standard input.
std::string as_text(const Diagnosis& diagnosis, const Strings& files, bool colour);
std::string as_json(const Diagnosis& diagnosis, const Strings& files);

}  // namespace ibp::explain
