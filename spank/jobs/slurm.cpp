#include "jobs/slurm.h"

#include "settings/hostlist.h"

namespace ibp {

ChildResult ask_slurm(Strings command, Deadline deadline) {
    const std::string installed = IBP_SLURM_PROGRAMS "/" + command[0];
    if (exists(installed)) command[0] = installed;
    return run_program(command, deadline);
}

Strings nodes_in_queue(const std::string& which, Deadline deadline) {
    const ChildResult squeue = ask_slurm({"squeue", "-ah", which, "-o", "%N"}, deadline);
    return hosts_in(squeue.ok() ? replaced(squeue.output, "\n", ",") : "");
}

Strings command_for_ranks(const Strings& options, const Strings& flags) {
    Strings command{"srun", "--mpi=pmi2", "--overlap", "--input=none", "--job-name=ib-preflight"};
    extend(command, {"--cpu-bind=none", "--export=ALL"});
    // A rank that fails must not take rank 0 with it before that has reported.
    extend(command, {"--kill-on-bad-exit=0", "--wait=0"});
    extend(command, options);
    extend(command, {real_path("/proc/self/exe"), "fabric"});
    return joined(command, flags);
}

std::string complaint_of(const ChildResult& result) {
    const Strings lines = nonempty_pieces(result.output + "\n" + result.errors, '\n');
    return lines.empty() || result.status < 0 ? result.failure
                                              : printable(lines.back().substr(0, 200));
}

}  // namespace ibp
