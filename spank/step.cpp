#include "step.h"

#include <dlfcn.h>
#include <unistd.h>

#include <thread>

#include "client.h"
#include "os/files.h"
#include "os/process.h"
#include "os/supervisor.h"
#include "propagation.h"
#include "report/launch.h"

namespace ibp {
namespace {

// As in slurm.h, the same in every release.
constexpr std::uint32_t batch_step = 0xfffffffb;
constexpr std::uint32_t interactive_step = 0xfffffffa;

constexpr std::uint32_t most_nodes_for_a_full_message = 32;

std::string asked_mode(spank_t spank) {
    if (!option_value().empty()) return option_value();
    // Under `sbatch --export=NONE`, Slurm 22.05 leaves the batch step only this.
    const std::string inherited = job_variable(spank, inherited_option);
    return inherited.empty() ? job_variable(spank, mode_variable) : inherited;
}

// S_JOB_NNODES counts one component of a heterogeneous step, and is not set for a batch step.
std::uint32_t nodes_in_step(spank_t spank) {
    if (job_number(spank, S_JOB_STEPID) >= interactive_step) return 1;
    const auto all = to_number<std::uint32_t>(job_variable(spank, "SLURM_STEP_NUM_NODES"));
    return std::max(job_number(spank, S_JOB_NNODES), all.value_or(0));
}

bool job_has_one_node(spank_t spank) {
    return job_variable(spank, "SLURM_JOB_NUM_NODES") == "1" && nodes_in_step(spank) <= 1;
}

std::string step_name(spank_t spank) {
    const std::uint32_t id = job_number(spank, S_JOB_STEPID);
    if (id == batch_step) return "batch";
    return id == interactive_step ? "interactive" : std::to_string(id);
}

// Beside the plugin, wherever the installed tree went; as configured if the plugin was moved alone.
std::string installed_command() {
    Dl_info self{};
    dladdr(&batch_step, &self);
    const std::string plugin = real_path(self.dli_fname != nullptr ? self.dli_fname : "");
    const std::string beside = plugin.substr(0, plugin.rfind('/') + 1) + IBP_COMMAND_FROM_PLUGIN;
    return !plugin.empty() && exists(beside) ? beside : IBP_COMMAND;
}

// Slurm lets the other nodes' tasks run on, and they would wait in MPI_Init for ever.
void cancel_step(spank_t spank, const std::string& slurm_conf) {
    // A node that is still launching would miss the signal. Also, thousands may refuse at once and
    // each scancel fetches the whole job table, so the first get time to end the others' wait.
    std::chrono::seconds wait(1);
    for (std::uint32_t node = job_number(spank, S_JOB_NODEID); node > 0; node /= 2) ++wait;
    std::this_thread::sleep_for(wait);
    // In a heterogeneous job this is the leader's id, which stands for all the components.
    const auto job = to_number<std::uint32_t>(job_variable(spank, "SLURM_JOB_ID"));
    const std::string step =
        std::to_string(job.value_or(job_number(spank, S_JOB_ID))) + "." + step_name(spank);
    run_supervised(
        [&] {
            if (!slurm_conf.empty()) setenv("SLURM_CONF", slurm_conf.c_str(), 1);
            execl(IBP_SCANCEL, "scancel", step.c_str(), nullptr);
        },
        Deadline(Milliseconds(30'000)));
}

}  // namespace

SlurmStep::SlurmStep(spank_t spank, const Strings& arguments)
    : plan_(make_plan(site_settings(arguments), asked_mode(spank), job_has_one_node(spank))),
      targets_(targets_of(plan_.settings(), plan_.raises())),
      daemon_memlock_(limit_of(0, RLIMIT_MEMLOCK)),
      node_(environment_value("SLURMD_NODENAME")),
      invocation_(environment_value("INVOCATION_ID")),
      slurm_conf_(environment_value("SLURM_CONF")) {}

void SlurmStep::raise_limits(spank_t spank) {
    for (const Target& target : targets_) {
        const std::string variable = "SLURM_RLIMIT_" + target.name;
        const rlimit found = limit_of(0, target.resource);
        const std::string value = job_variable(spank, variable);
        const auto propagated = propagated_limit(value, Limit{found.rlim_max});
        const auto raised = raise_limit(0, target, limits_, propagated);
        if (raised && !value.empty()) {
            // Or Slurm would lower it again. Rewritten rather than unset, so that a node that does
            // not propagate this limit goes on ignoring it.
            const std::string marked =
                (starts_with(value, "U") ? "U" : "") + std::to_string(value_of(*raised));
            spank_setenv(spank, variable.c_str(), marked.c_str(), 1);
        }
        if (target.resource != RLIMIT_MEMLOCK) continue;
        const bool hard_limit_binds =
            limits_.blocked && limits_.hard < plan_.settings().needed_memlock();
        limits_.origin.kind = origin_in_step(daemon_memlock_, found, propagated, hard_limit_binds);
    }
}

Report SlurmStep::check(SharedDecision::Turn turn) const {
    Limits limits = limits_;
    if (limits.origin.kind == Origin::daemon) {
        limits.origin = {Origin::daemon, "slurmd",
                         service_invoked_as(invocation_, "slurmd.service")};
    }
    Vantage vantage;
    if (turn == SharedDecision::Turn::first) {
        vantage.command = installed_command();
    } else {
        vantage.lost = Reply{"", turn == SharedDecision::Turn::first_is_late,
                             "the task that ran it was killed"};
    }
    return preflight(
        plan_, [&] { return limits; }, vantage);
}

void SlurmStep::tell(spank_t spank, const Report& report) const {
    const bool large = nodes_in_step(spank) > most_nodes_for_a_full_message;
    write_all(
        STDERR_FILENO,
        job_message(report, {node_, "--ib-preflight=", "--exclude=" + printable(node_), large}));
    // slurmstepd has just set SLURM_JOB_USER, so no directory server need be asked.
    log_launch(report,
               {std::to_string(job_number(spank, S_JOB_ID)), step_name(spank),
                job_variable(spank, "SLURM_JOB_USER")},
               report.refused());
}

void SlurmStep::admit_task(spank_t spank) {
    Report report;
    bool told_here = false;
    const auto decide = [&](SharedDecision::Turn turn) {
        report = check(turn);
        return !report.refused();
    };
    const auto announce = [&] {
        told_here = true;
        tell(spank, report);
    };
    if (admitted_.get(decide, announce, plan_.settings().timeout + Milliseconds(1000))) return;

    if (told_here && nodes_in_step(spank) > 1) cancel_step(spank, slurm_conf_);
    // A failing hook does no more than this, buries the message under two lines of Slurm's for
    // each task, and is ignored under an `optional` line.
    _exit(1);
}

}  // namespace ibp
