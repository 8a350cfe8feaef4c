#include "step.h"

#include "installed.h"
#include "option.h"
#include "os/child.h"
#include "propagation.h"

namespace ibp {
namespace {

std::string asked_mode(spank_t spank) {
    if (!mode_option().given.empty()) return mode_option().given;
    // Under `sbatch --export=NONE`, Slurm 22.05 leaves the batch step only this.
    const std::string kept = job_variable(spank, inherited_option);
    return kept.empty() ? job_variable(spank, mode_variable) : kept;
}

}  // namespace

SlurmStep::SlurmStep(spank_t spank, const Strings& arguments)
    : job(job_to_requeue(spank)),
      job_has_one_node(job_variable(spank, "SLURM_JOB_NUM_NODES") == "1" &&
                       nodes_in_step(spank) <= 1 && components_of_batch_job(spank) == 1),
      plan(make_plan(site_settings(arguments), asked_mode(spank), job_has_one_node)) {}

void SlurmStep::raise_limits(spank_t spank) {
    raise(spank, targets);
    if (plan.mode == Mode::observe && plan.checks) lent.lend(plan.settings().memlock);
}

void SlurmStep::raise(spank_t spank, const Targets& wanted) {
    for (const Target& target : wanted) {
        const std::string variable = "SLURM_RLIMIT_" + target.name;
        const rlimit found = limit_of(0, target.resource);
        const std::string value = job_variable(spank, variable);
        const auto propagated = propagated_limit(value, Limit{found.rlim_max});
        const auto raised = raise_limit(0, target, limits, propagated);
        if (raised && !value.empty()) {
            // Or Slurm would lower it again. Rewritten rather than unset, so that a node that does
            // not propagate this limit goes on ignoring it.
            const std::string marked =
                (starts_with(value, "U") ? "U" : "") + std::to_string(value_of(*raised));
            spank_setenv(spank, variable.c_str(), marked.c_str(), 1);
        }
        if (target.resource != RLIMIT_MEMLOCK) continue;
        const bool hard_limit_binds =
            limits.blocked && limits.hard < plan.settings().needed_memlock();
        limits.origin.kind = origin_in_step(daemon_memlock, found, propagated, hard_limit_binds);
    }
}

void SlurmStep::end(spank_t spank, const Strings& arguments) const {
    const SharedDecision::Fault fault = admitted.fault();
    if (fault == SharedDecision::Fault::none || !plan.drains()) return;
    const bool is_requeued = fault == SharedDecision::Fault::refused_for && plan.requeues() > 0;
    Strings command{installed_command(), step_ended_subcommand, std::to_string(began.count()),
                    std::to_string(job_number(spank, S_JOB_UID)),

                    is_requeued ? job : ""};
    command.insert(command.end(), arguments.begin(), arguments.end());
    Strings environment;
    for (const std::string name :
         {"SLURMD_NODENAME", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET"}) {
        if (!environment_value(name.c_str()).empty()) {
            environment.push_back(name + "=" + environment_value(name.c_str()));
        }
    }
    const Deadline deadline(time_for_exit_hook);
    const ChildResult first = Child(command, environment).finish(deadline);
    // A requeue signals every process of the job, which this one is until it has left the step.
    if (first.status < 0 && deadline.left() > time_for_exit_hook - Milliseconds(1000)) {
        Child(command, environment).finish(deadline);
    }
}

}  // namespace ibp
