#include "step.h"

#include <dlfcn.h>
#include <sys/wait.h>

#include "jobs/slurm.h"
#include "launch/launch.h"
#include "option.h"
#include "propagation.h"

namespace ibp {
namespace {

std::string asked_mode(spank_t spank) {
    if (!mode_option.given.empty()) return mode_option.given;
    // Under `sbatch --export=NONE`, Slurm 22.05 leaves the batch step only this.
    const std::string kept = job_variable(spank, inherited_option);
    return kept.empty() ? job_variable(spank, mode_variable) : kept;
}

// From slurmstepd's own environment.
Strings variables_of_slurmd() {
    return entries_where(
        [](auto name) { return name == "SLURMD_NODENAME" || leads_to_controller(name); });
}

// Slurm signals every process of a step that it ends, which a command is until it has left the
// step. So one that is killed at its start is started again. One that has `input` also gets the
// job's stderr, since the job could make a write there last for ever.
std::string run_beside_step(const Strings& command, const Strings& environment, Deadline deadline,
                            const std::string& input = "") {
    for (int tries = 1;; ++tries) {
        const Deadline at_its_start(Milliseconds(1000));
        Child child(command, environment, !input.empty());
        if (!input.empty()) child.channel.send_line(input, deadline);
        const ChildResult result = child.finish(deadline);
        if (result.status >= 0 || at_its_start.passed() || tries == 3) return result.output;
    }
}

std::string beside_plugin(const char* relative, const char* configured) {
    static const int in_plugin = 0;
    Dl_info self{};
    dladdr(&in_plugin, &self);
    return installed_program(self.dli_fname != nullptr ? self.dli_fname : "", relative, configured);
}

}  // namespace

std::string installed_command() { return beside_plugin(IBP_COMMAND_FROM_PLUGIN, IBP_COMMAND); }
std::string installed_launch() { return beside_plugin(IBP_LAUNCH_FROM_PLUGIN, IBP_LAUNCH); }

std::string step_name(spank_t spank) {
    const std::uint32_t id = job_number(spank, S_JOB_STEPID);
    if (id == batch_step) return "batch";
    return id == interactive_step ? "interactive" : std::to_string(id);
}

SlurmStep::SlurmStep(spank_t spank, const Strings& arguments)
    : job(job_to_requeue(spank)),
      job_has_one_node(job_variable(spank, "SLURM_JOB_NUM_NODES") == "1" &&
                       nodes_in_step(spank) <= 1 && components_of_batch_job(spank) == 1),
      plan(make_plan(site_settings(arguments), asked_mode(spank), job_has_one_node)) {
    wants_retest = job_variable(spank, purpose_variable) == retest_word;
    if (job_variable(spank, purpose_variable) == last_test_event) {
        record_event(open_events(), job_id(spank) + " " + last_test_event);
    }
}

JobName SlurmStep::name(spank_t spank) const {
    // slurmstepd has set SLURM_JOB_USER, so no directory server need be asked.
    return {job_id(spank), step_name(spank), job_variable(spank, "SLURM_JOB_USER"), node};
}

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

void SlurmStep::end_task(spank_t spank) {
    int status = 0;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    if (status != 0) a_task_failed = true;
    if (++ended_tasks != job_number(spank, S_JOB_LOCAL_TASK_COUNT) || !a_task_failed) return;
    const std::string marks = printable(admitted.marks());
    if (marks.empty()) return;

    const auto number = [&](spank_item_t item) { return std::to_string(job_number(spank, item)); };
    // A shell whose command a signal has ended exits with more than 128.
    const bool is_killed_script = job_number(spank, S_JOB_STEPID) == batch_step &&
                                  (WIFSIGNALED(status) || WEXITSTATUS(status) > 128);
    const Strings command{installed_command(),  step_failed_subcommand,
                          number(S_JOB_UID),    number(S_JOB_GID),
                          number(S_JOB_NODEID), is_killed_script ? number(S_TASK_PID) : "0"};
    const Request request{plan, {}, name(spank)};
    const Milliseconds time = std::max(plan.settings().timeout, plan.settings().fabric_timeout);
    const std::string word =
        run_beside_step(command, variables_of_slurmd(),
                        Deadline(std::min(time, time_for_a_failed_step) + time_to_answer),
                        keyed::write(request) + "\n" + marks);
    wants_look = word == look_word;
    wants_retest = wants_retest || word == retest_word;
}

void SlurmStep::end(spank_t spank, const Strings& arguments) const {
    const SharedDecision::Fault fault = admitted.fault();
    if (!plan.drains() || (fault == SharedDecision::Fault::none && !wants_look && !wants_retest)) {
        return;
    }
    // Only a job that is refused gives its name to the step that asks for a retest.
    const bool is_refused = fault == SharedDecision::Fault::refused_for ||
                            job_variable(spank, purpose_variable) == retest_word;
    const Strings command{installed_command(), step_ended_subcommand, std::to_string(began.count()),
                          std::to_string(job_number(spank, S_JOB_UID)),
                          is_refused && plan.requeues() > 0 ? job : ""};

    Strings environment = variables_of_slurmd();
    if (wants_retest) environment.push_back(retest_variable + ("=" + job_id(spank)));
    run_beside_step(joined(command, arguments), environment, Deadline(time_for_exit_hook));
}

}  // namespace ibp
