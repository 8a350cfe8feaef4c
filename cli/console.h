#pragma once

#include <cerrno>

#include "model/finding.h"
#include "options.h"

namespace ibp {

// A verdict that could not be written is none.
inline ExitCode print(const std::string& text, ExitCode code) {
    return write_all(STDOUT_FILENO, text)
               ? code
               : complain("cannot write: " + error_text(errno), exit_unknown);
}

inline ExitCode exit_code_of(Verdict verdict) {
    if (verdict == Verdict::pass) return exit_pass;
    return verdict == Verdict::fail ? exit_failure : exit_unknown;
}

}  // namespace ibp
