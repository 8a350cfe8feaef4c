#pragma once

#include <string>

#include "launch/handover.h"
#include "lent_limit.h"
#include "limits/limits.h"
#include "shared_decision.h"
#include "slurm_api.h"

namespace ibp {

// A job step on one node. It is made in slurmstepd, where all files are read; each task then has
// a forked copy.
class SlurmStep {
public:
    SlurmStep(spank_t spank, const Strings& arguments);

    // As root, after PAM.
    void raise_limits(spank_t spank);
    // As the user, in the task's cgroups. Does not return if the job is refused.
    void admit_task(spank_t spank);

private:
    void raise(spank_t spank, const Targets& targets);
    LaunchRequest request(spank_t spank) const;
    void admit_fabric(spank_t spank);

    Plan plan_;
    Targets targets_;
    LentLimit lent_;
    rlimit daemon_memlock_;
    // From slurmstepd's own environment, which a task no longer has.
    std::string node_;
    std::string invocation_;
    std::string slurm_conf_;
    SharedDecision admitted_;
    Limits limits_;
};

}  // namespace ibp
