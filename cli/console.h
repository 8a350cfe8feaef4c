#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>

#include "model/finding.h"
#include "options.h"
#include "os/files.h"
#include "os/identity.h"

namespace ibp {

inline ExitCode complain(const std::string& message, ExitCode code = exit_usage) {
    write_all(STDERR_FILENO, "ib-preflight: " + message + "\n");
    return code;
}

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

inline bool wants_colour() {
    return isatty(STDOUT_FILENO) == 1 && environment_value("NO_COLOR").empty() &&
           environment_value("TERM") != "dumb";
}

}  // namespace ibp
