#include "step.h"

#include "option.h"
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
    : job_has_one_node(job_variable(spank, "SLURM_JOB_NUM_NODES") == "1" &&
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

}  // namespace ibp
