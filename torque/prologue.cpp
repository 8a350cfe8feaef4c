// Torque's prologue and prologue.parallel. Exit status 1 on a job's first node ends the job. Any
// other failure requeues it, perhaps for ever, and on a sister also takes the node down.

#include <unistd.h>

#include <csignal>

#include "mom.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/privilege.h"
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

int prologue(const Strings& arguments) {
    const auto job = read_job(arguments);
    const std::vector<pid_t> moms = find_moms();
    const bool under_pbs_mom = !moms.empty() || !environment_value("PBS_NODENUM").empty();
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
    const bool refused_by_sister = plan.raises() && !(admitted && job->has_one_node()) &&
                                   !run_worker(in_folder, for_folder).output.empty();
    give_up_root();
    return conclude(*job, request, reply, refused_by_sister);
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
