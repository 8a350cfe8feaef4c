#include "jobs/slurm.h"

#include "os/files.h"

namespace ibp {

ChildResult ask_slurm(Strings command, Deadline deadline) {
    const std::string installed = IBP_SLURM_PROGRAMS "/" + command[0];
    if (exists(installed)) command[0] = installed;
    return run_program(command, deadline);
}

std::string complaint_of(const ChildResult& result) {
    const Strings lines = nonempty_pieces(result.output + "\n" + result.errors, '\n');
    return lines.empty() || result.status < 0 ? result.failure
                                              : printable(lines.back().substr(0, 200));
}

}  // namespace ibp
