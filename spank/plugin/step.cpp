#include "step.h"

#include <unistd.h>

#include <cerrno>
#include <thread>

#include "client.h"
#include "command.h"
#include "launch_check.h"
#include "os/child.h"
#include "os/files.h"
#include "os/process.h"
#include "propagation.h"
#include "whole_job.h"

namespace ibp {
namespace {

// As in slurm.h, the same in every release.
constexpr std::uint32_t batch_step = 0xfffffffb;
constexpr std::uint32_t interactive_step = 0xfffffffa;

constexpr std::uint32_t max_nodes_for_a_full_message = 32;

std::string asked_mode(spank_t spank) {
    if (!option_value().empty()) return option_value();
    // Under `sbatch --export=NONE`, Slurm 22.05 leaves the batch step only this.
    const std::string kept = job_variable(spank, inherited_option);
    return kept.empty() ? job_variable(spank, mode_variable) : kept;
}

// S_JOB_NNODES counts one component of a heterogeneous step, and is not set for a batch step.
std::uint32_t nodes_in_step(spank_t spank) {
    if (job_number(spank, S_JOB_STEPID) >= interactive_step) return 1;
    const auto all = to_number<std::uint32_t>(job_variable(spank, "SLURM_STEP_NUM_NODES"));
    return std::max(job_number(spank, S_JOB_NNODES), all.value_or(0));
}

bool job_has_one_node(spank_t spank) {
    return job_variable(spank, "SLURM_JOB_NUM_NODES") == "1" && nodes_in_step(spank) <= 1 &&
           batch_job(spank, "").components == 1;
}

std::string step_name(spank_t spank) {
    const std::uint32_t id = job_number(spank, S_JOB_STEPID);
    if (id == batch_step) return "batch";
    return id == interactive_step ? "interactive" : std::to_string(id);
}

// Under --pty, Slurm throws away what any task but the step's first writes.
bool lacks_the_terminal(spank_t spank) {
    return !job_variable(spank, "SLURM_PTY_PORT").empty() &&
           real_path("/proc/self/fd/2") == "/dev/null";
}

// The reply has the program's errors.
ChildResult call_slurm(const Strings& words, const std::string& slurm_conf, Milliseconds patience) {
    return run_worker(
        [&] {
            if (!slurm_conf.empty()) setenv("SLURM_CONF", slurm_conf.c_str(), 1);
            dup2(channel_fd, STDERR_FILENO);
            const std::vector<char*> argv = c_strings(words);
            execv(argv[0], argv.data());
            const std::string why = error_text(errno);
            write_all(channel_fd, "cannot run " + words[0] + ": " + why);
            _exit(127);
        },
        Deadline(patience));
}

// Slurm lets the other nodes' tasks run on, and they would wait in MPI_Init for ever.
void cancel_step(spank_t spank, const std::string& node_name, const std::string& slurm_conf,
                 const std::string& message) {
    // A node that is still launching would miss the signal. Also, thousands may refuse at once and
    // each scancel fetches the whole job table, so the first get time to end the others' wait.
    std::chrono::seconds wait(1);
    for (std::uint32_t node = job_number(spank, S_JOB_NODEID); node > 0; node /= 2) ++wait;
    std::this_thread::sleep_for(wait);
    // In a heterogeneous job this is the leader's id, which stands for all the components.
    const auto leader = to_number<std::uint32_t>(job_variable(spank, "SLURM_JOB_ID"));
    const std::string job = std::to_string(leader.value_or(job_number(spank, S_JOB_ID)));
    const std::string step = job + "." + step_name(spank);
    if (lacks_the_terminal(spank)) {
        call_slurm({IBP_SCONTROL, "notify", job, std::string(trim(message))}, slurm_conf,
                   Milliseconds(5000));
    }
    const ChildResult reply = call_slurm({IBP_SCANCEL, step}, slurm_conf, Milliseconds(30'000));
    // scancel says nothing when it succeeds, and exits 0 after some errors.
    if (reply.failure.empty() && reply.output.find("error") == std::string::npos) return;

    const std::string said = printable(trim(reply.output).substr(0, 200));
    const std::string why = "scancel failed (" + (said.empty() ? reply.failure : said) + ")";
    write_all(STDERR_FILENO, "ib-preflight: " + printable(node_name) + ": " + why +
                                 ", so the tasks on other nodes may wait for ever; end them with "
                                 "`scancel " +
                                 step + "`\n");
    send_to_syslog(
        {"step " + step + " was refused here and may hang on other nodes: " + why, true});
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
    raise(spank, targets_);
    if (plan_.mode == Mode::observe && plan_.checks) lent_.lend(plan_.settings().memlock);
}

void SlurmStep::raise(spank_t spank, const Targets& targets) {
    for (const Target& target : targets) {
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

LaunchRequest SlurmStep::request(spank_t spank) const {
    Limits limits = limits_;
    if (limits.origin.kind == Origin::daemon) {
        limits.origin = {Origin::daemon, "slurmd",
                         service_invoked_as(invocation_, "slurmd.service")};
    }
    const bool large = nodes_in_step(spank) > max_nodes_for_a_full_message;
    // slurmstepd has just set SLURM_JOB_USER, so no directory server need be asked.
    return {plan_,
            limits,
            {node_, "--ib-preflight=", "--exclude=" + printable(node_), large},
            {std::to_string(job_number(spank, S_JOB_ID)), step_name(spank),
             job_variable(spank, "SLURM_JOB_USER"), node_}};
}

// That step checks the node itself, and must live to report on it.
void SlurmStep::admit_fabric(spank_t spank) {
    if (plan_.mode == Mode::observe) raise(spank, {targets_of(plan_.settings(), true).at(0)});
    if (!plan_.checks || plan_.held_back_by_typo()) return;
    spank_setenv(spank, request_variable, write_launch_request(request(spank)).c_str(), 1);
}

void SlurmStep::admit_task(spank_t spank) {
    if (plan_.mode != Mode::off && runs_fabric(spank)) return admit_fabric(spank);
    const LentLimit::Return on_any_way_out{lent_};
    LaunchAnswer answer;
    bool told_here = false;
    const auto decide = [&](SharedDecision::Turn turn) {
        answer = check_launch(request(spank), judged_variables(spank), turn);
        return !answer.refused;
    };
    const auto announce = [&] {
        told_here = true;
        write_all(STDERR_FILENO, answer.message);
        send_to_syslog(answer.log);
    };
    if (job_number(spank, S_TASK_ID) != 0 && lacks_the_terminal(spank)) {
        admitted_.let_another_go_first(Milliseconds(2000));
    }
    answer.refused = !admitted_.get(decide, announce, time_for_check(plan_) + Milliseconds(1000));

    if (job_number(spank, S_JOB_STEPID) == batch_step) {
        LaunchRequest job = request(spank);
        job.slurm = batch_job(spank, slurm_conf_);
        if (plan_.whole_job() != WholeJob::no && !job_has_one_node(spank)) {
            check_whole_job(job, judged_variables(spank), answer);
        }
        if (answer.refused) follow_up_refusal(job, answer);
    }
    if (!answer.refused) return;

    if (told_here && nodes_in_step(spank) > 1) {
        cancel_step(spank, node_, slurm_conf_, answer.message);
    }
    // A failing hook does no more than this, buries the message under two lines of Slurm's for
    // each task, and is ignored under an `optional` line.
    _exit(1);
}

}  // namespace ibp
