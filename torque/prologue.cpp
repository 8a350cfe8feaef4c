// Torque's prologue and prologue.parallel. Exit status 1 on a job's first node ends the job. Any
// other failure requeues it, perhaps for ever, and on a sister also takes the node down.

#include <unistd.h>

#include <csignal>

#include "job.h"
#include "launch/launch.h"
#include "launch/verdict.h"
#include "mom.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/privilege.h"
#include "refusal_file.h"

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

Answer check_as_user(const TorqueJob& job, const Request& request) {
    if (const auto answer = answer_without_probe(request)) return *answer;
    // The check inherits this, and under `observe` needs what `strict` would give.
    const Limit wanted = request.plan.raises()
                             ? request.limits.memlock
                             : std::max(request.limits.memlock, request.plan.settings().memlock);
    raise_limits(0, {{RLIMIT_MEMLOCK, "MEMLOCK", wanted}});
    Child launch({installed_program("/proc/self/exe", "launch", IBP_LAUNCH), job.user, job.group},
                 {});
    return ask(launch, request, true);
}

// Tells whether a sister has refused the job. Only the job's user touches its folder.
bool exchange_as_user(const TorqueJob& job, const std::string& node, const std::string& refusal,
                      Milliseconds patience) {
    if (refusal.empty() && job.has_one_node()) return false;
    // A sister's pbs_mom does nothing else meanwhile, so a hung folder must not hold a healthy one.
    if (refusal.empty() && !job.first_node) patience /= 4;
    const auto work = [&] {
        become(job.user, job.group);
        exchange_refusals(job, node, refusal, [] { write_all(channel_fd, "!"); });
    };
    return !run_worker(work, Deadline(patience)).output.empty();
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
    const Answer answer = check_as_user(*job, request);
    const bool refused_here = is_refused(plan, answer.findings);
    const std::string message = job_message(request, answer.findings);
    write_all(STDERR_FILENO, message);

    const bool by_sister =
        plan.raises() &&
        exchange_as_user(*job, node, refused_here ? message : "", std::max(deadline.left(), kept));
    const bool refused = refused_here || by_sister;
    if (!refused_here && by_sister) {
        write_all(STDERR_FILENO, "ib-preflight: " + printable(node) +
                                     ": job refused by another node; see " + job->refusal_prefix() +
                                     "*\n");
    }
    if (plan.mode == Mode::fabric && job->first_node && !refused && !job->has_one_node()) {
        write_all(STDERR_FILENO,
                  "ib-preflight: under Torque the mode fabric acts as strict. To test the traffic "
                  "between the job's nodes, start its script with `mpirun ib-preflight fabric || "
                  "exit`\n");
    }
    send_to_syslog(log_entry(request, answer, refused));
    return refused && job->first_node ? 1 : 0;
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
