#pragma once

// Slurm's own programs. They are run rather than linked, since libslurm changes with each release.

#include <string>

#include "os/deadline.h"
#include "text/text.h"

namespace ibp {

struct ProgramResult {
    std::string output;
    int status = -1;      // if it exited
    std::string failure;  // how it ended, if not well
    std::string errors = {};

    bool ok() const { return failure.empty(); }
    // In one printable line: the last that it said, or else how it ended.
    std::string complaint() const;
};

enum class Errors { shown, kept };

// Looks on PATH for a bare name. The program has no input, inherits the environment, and is ended
// at the deadline or when the caller dies.
ProgramResult run_program(const Strings& command, Deadline deadline, Errors errors);

// Runs "scontrol", "sinfo" or the like from the Slurm that this was built for, or else from PATH.
ProgramResult ask_slurm(Strings command, Deadline deadline);

}  // namespace ibp
