#pragma once

#include <fcntl.h>

#include "launch/request.h"
#include "lent_limit.h"
#include "os/fd.h"
#include "os/files.h"
#include "shared_decision.h"
#include "slurm_api.h"

namespace ibp {

// Our programs: beside the plugin, wherever the installed tree went, or as configured if the plugin
// was moved alone.
std::string installed_command();
std::string installed_launch();

// "batch", "interactive" or its number.
std::string step_name(spank_t spank);

// A job step on one node. It is made in slurmstepd, where all files are read; each task then has
// a forked copy.
struct SlurmStep {
    SlurmStep(spank_t spank, const Strings& arguments);

    JobName name(spank_t spank) const;

    // As root, after PAM.
    void raise_limits(spank_t spank);
    void raise(spank_t spank, const Targets& wanted);

    // As root, as each task ends. What is written to stderr still reaches the job.
    void end_task(spank_t spank);
    // As root, once the tasks have ended.
    void end(spank_t spank, const Strings& arguments) const;

    const Milliseconds began = time_of_day();
    const std::string job;  // as `job_to_requeue` gives it
    const bool job_has_one_node;
    const Plan plan;
    const Targets targets = targets_of(plan.settings(), plan.raises());
    const rlimit daemon_memlock = limit_of(0, RLIMIT_MEMLOCK);
    // From slurmstepd's own environment, which a task no longer has.
    const std::string node = environment_value("SLURMD_NODENAME");
    const std::string invocation = environment_value("INVOCATION_ID");
    const std::string slurm_conf = environment_value("SLURM_CONF");
    // For a task that another plugin moves into a container.
    const Fd host_root{open("/", O_PATH | O_CLOEXEC)};
    const std::string host_network = read_link("/proc/self/ns/net");
    LentLimit lent;
    SharedDecision admitted;
    Limits limits;
    std::uint32_t ended_tasks = 0;
    bool a_task_failed = false;
    bool wants_look = false;  // these two are the job's word
    bool wants_retest = false;
};

}  // namespace ibp
