// Torque's prologue and prologue.parallel. Exit status 1 on a job's first node ends the job. Any
// other failure requeues it, as often as it comes, and on a sister also takes the node down.

#include <unistd.h>

#include <csignal>

#include "mom.h"
#include "offline.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/privilege.h"
#include "os/process.h"
#include "os/syslog.h"
#include "outcome.h"

namespace ibp {
namespace {

int explain_usage(bool under_pbs_mom) {
    write_all(
        STDERR_FILENO,
        "ib-preflight: this is a Torque prologue, which pbs_mom runs as root; nothing was "
        "changed.\n"
        "Link to it as mom_priv/prologue and mom_priv/prologue.parallel, or call it with \"$@\"\n"
        "from those scripts. To check this node by hand, run `ib-preflight`.\n");
    if (!under_pbs_mom) return 2;
    send_to_syslog(
        {"the prologue did nothing: it needs root, a pbs_mom above it, and pbs_mom's arguments "
         "(\"$@\")",
         true});
    return 0;
}

std::optional<Reply> check_as_user(const TorqueJob& job, const Request& request) {
    if (!request.plan.probes(request.limits)) return std::nullopt;
    // The check inherits this, and under `observe` needs what `strict` would give.
    const Limit wanted = request.plan.raises()
                             ? request.limits.memlock
                             : std::max(request.limits.memlock, request.plan.settings().memlock);
    raise_limits(0, {{RLIMIT_MEMLOCK, "MEMLOCK", wanted}});
    Child launch({installed_program("/proc/self/exe", "launch", IBP_LAUNCH), job.user, job.group},
                 {});
    return ask(launch, request, true);
}

// Findings and pbsnodes' listings are read in a worker that is not root.
std::string without_root(const std::function<std::string()>& work) {
    const auto answer = [&] {
        give_up_root();
        return work();
    };
    const ChildResult result = ask_worker(answer, Deadline(time_for_torque));
    return result.ok() ? result.output : "";
}

void take_offline_if_unfit(const TorqueJob& job, const Request& request, pid_t daemon) {
    const Look look =
        look_at_node(request.plan.configuration, request.job.node,
                     installed_program("/proc/self/exe", IBP_COMMAND_FROM_HERE, IBP_COMMAND),
                     [&] { return has_other_jobs(daemon, job.first_node) || users_are_at_work(); });
    if (look.kind != Look::unfit) return;
    const std::string program = torque_command(daemon, "pbsnodes");
    const auto pbsnodes = [&](Strings command) -> ChildResult {
        if (!untrusted_part(program).empty()) return {"", -1, program + " is not root's alone"};
        command.insert(command.begin(), program);
        return run_program(command, Deadline(time_for_torque));
    };
    Offlining steps{host_name(), look.fault, request.plan.settings().drain_limit, pbsnodes({"-a"})};
    const std::string set = without_root([&] { return arguments_to_set_offline(steps); });
    if (set.empty()) return;
    steps.set = pbsnodes(split(set, '\n'));
    steps.after = pbsnodes({"-a"});
    const std::string undo = without_root([&] { return arguments_to_take_back(steps); });
    if (undo.empty() || pbsnodes(split(undo, '\n')).ok()) return;
    send_to_syslog({"prologue: this node may be left offline, since pbsnodes -c failed", true});
}

int prologue(const Strings& arguments) {
    const auto job = read_job(arguments);
    const std::vector<pid_t> moms = find_moms();
    const bool under_pbs_mom = !moms.empty() || has_variable("PBS_NODENUM");
    if (under_pbs_mom && switched_off()) return 0;
    if (!job || moms.empty() || geteuid() != 0) return explain_usage(under_pbs_mom);

    Plan plan = make_plan(load_settings({host_name(), {}, ""}), asked_mode(job->resources),
                          job->has_one_node());
    // pbs_mom fails a prologue that outlasts $prologalarm, which is 300 s by default.
    Milliseconds& timeout = plan.configuration.settings.timeout;
    timeout = std::min(timeout, Milliseconds(60'000));
    const Deadline deadline(timeout);
    // A probe that hangs must leave time to write the refusal.
    const Milliseconds kept = timeout / 5;
    timeout -= kept;

    const std::string node = short_name(host_name());
    const Limits limits = plan.mode == Mode::off
                              ? Limits()
                              : raise_moms(moms, targets_of(plan.settings(), plan.raises()));
    const Request request{
        plan,
        limits,
        {job->id, job->first_node ? "prologue" : "prologue.parallel", job->user, node},
        {"-l other=ib-preflight=", ""}};
    const std::optional<Reply> reply = check_as_user(*job, request);

    const auto in_folder = [&] {
        become(job->user, job->group);
        pass_on_refusal(*job, request, reply);
    };
    const bool admitted = !reply || reply->first_line() == "admitted";
    // A sister's pbs_mom does nothing else meanwhile, so a hung folder must not hold a healthy one.
    const Deadline for_folder(std::max(deadline.left(), kept) /
                              (admitted && !job->first_node ? 4 : 1));
    std::string sisters;
    if (plan.raises() && !(admitted && job->has_one_node())) {
        sisters = run_worker(in_folder, for_folder).output;
    }
    // Before the job is requeued, or it could come straight back.
    if (plan.drains() && !without_root([&] { return suspected_faults(request, reply); }).empty()) {
        take_offline_if_unfit(*job, request, moms.back());
    }

    // A wrapper may take any status but 1 for a pass.
    const Way way{getppid() == moms.front() || environment_value("IB_PREFLIGHT_REQUEUE") == "yes",
                  isatty(STDERR_FILENO) != 0, torque_command(moms.front(), "qalter")};
    const auto as_owner = [&] {
        become(job->user, job->group);
        return prepare_requeue(*job, request, reply, sisters, way);
    };
    const bool may_be_refused = job->first_node && (!admitted || !sisters.empty());
    const std::string fate =
        may_be_refused ? ask_worker(as_owner, Deadline(2 * time_for_torque)).output : "";
    give_up_root();
    return conclude(*job, request, reply, !sisters.empty(), fate);
}

}  // namespace
}  // namespace ibp

int main(int argc, char** argv) {
    // pbs_mom takes death by a signal for success.
    (void)std::signal(SIGPIPE, SIG_IGN);
    (void)std::signal(SIGXFSZ, SIG_IGN);
    try {
        return ibp::prologue({argv + std::min(argc, 1), argv + argc});
    } catch (const std::exception& error) {
        ibp::write_all(STDERR_FILENO, "ib-preflight: internal error: ");
        ibp::write_all(STDERR_FILENO, error.what());
        return 0;
    }
}
