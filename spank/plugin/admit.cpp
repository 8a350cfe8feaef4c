#include "admit.h"

#include <csignal>

#include "command.h"
#include "launch/answer/image.h"
#include "launch/answer/messages.h"
#include "os/files.h"
#include "place.h"

namespace ibp {
namespace {

using Fault = SharedDecision::Fault;
using Turn = SharedDecision::Turn;

constexpr std::uint32_t max_nodes_for_a_full_message = 32;

// The systemd service that was started with this INVOCATION_ID, if any.
std::string service_invoked_as(const std::string& id) {
    const std::string folder = "/run/systemd/units/";
    const std::string prefix = "invocation:";
    if (id.empty()) return "";
    if (read_link(folder + prefix + "slurmd.service") == id) return "slurmd.service";
    for (const std::string& name : list_folder(folder)) {
        if (starts_with(name, prefix) && split(name, '.').back() == "service" &&
            read_link(folder + name) == id) {
            return printable(name.substr(prefix.size()));
        }
    }
    return "";
}

Request request_of(spank_t spank, const SlurmStep& step) {
    Limits limits = step.limits;
    if (limits.origin.kind == Origin::daemon) {
        limits.origin = {Origin::daemon, "slurmd", service_invoked_as(step.invocation)};
    }
    const bool one_line = nodes_in_step(spank) > max_nodes_for_a_full_message;
    return {step.plan, limits, step.name(spank), {"--ib-preflight=", "--exclude=", one_line}, true};
}

void log_unchecked(const Request& request, const std::string& what, const std::string& why) {
    send_to_syslog({"step " + request.job.job + "." + request.job.step + " on " +
                    printable(request.job.node) + ": " + what +
                    " was not checked: " + printable(lines_of(why)[0].substr(0, 200))});
}

Answer check_host(spank_t spank, const Request& request) {
    Child launch({installed_launch()}, judged_variables(spank));
    return answer_in(ask(launch, request, false), request);
}

Answer check_image(spank_t spank, const Place& place, const Request& request) {
    Strings environment = judged_variables(spank);
    // Many images have their libibverbs only by these.
    for (const std::string name : {"LD_LIBRARY_PATH", "RDMAV_DRIVERS", "IBV_DRIVERS"}) {
        const std::string value = job_variable(spank, name);
        if (!value.empty()) environment.push_back(name + "=" + value);
    }
    const ChildResult result = place.ask_in_image(request, environment).result;
    const auto image = read_answer(result.output);
    const Answer host = image && !calls_for_the_host(*image) ? *image : check_host(spank, request);
    if (image && is_conclusive(*image, host)) {
        return for_image(*image, host, request.plan, nodes_in_step(spank) > 1);
    }
    std::string why = result.output.empty() ? result.failure : result.output;
    if (image) why = codes_of(image->under_strict, Severity::unknown);
    log_unchecked(request, "the image", why);
    return for_unseen_image(host, environment);
}

// As this step will find the node. `may_start_images` is for a script, a shell and the step that
// checks a whole job, which need no RDMA library themselves.
Answer check_for_step(spank_t spank, const Place& place, const Request& request,
                      bool may_start_images) {
    if (!request.plan.probes(request.limits)) return answer_in(std::nullopt, request);
    if (!place.obstacle().empty()) {
        log_unchecked(request, "the node", place.obstacle());
        return answer_in(std::nullopt, request);
    }
    if (place.in_image()) return check_image(spank, place, request);
    Answer host = check_host(spank, request);
    if (host.findings.empty() && host.under_strict.empty()) return host;
    if (names_an_image(spank)) return for_unseen_image(host, judged_variables(spank));
    return may_start_images && pyxis_is_loaded() ? without_software(host) : host;
}

Answer check_node(spank_t spank, SlurmStep& step, const Place& place, const Request& request,
                  Turn turn, bool may_start_images) {
    const Reply lost{{"", -1, "the task that ran it was killed", "", turn == Turn::first_is_late}};
    Answer answer = turn == Turn::first || !request.plan.probes(request.limits)
                        ? check_for_step(spank, place, request, may_start_images)
                        : answer_in(lost, request);
    const auto is_of_the_node = [](const Finding& finding) {
        return refuses(Mode::strict, finding) && scope_of(finding.code) == Scope::node &&
               finding.expects_repair;
    };
    // Root may be unable to read the files that tell it of pyxis, and would then drain the node.
    const bool excused = lacks_software(answer) && pyxis_is_loaded();
    if (any((excused ? without_software(answer) : answer).under_strict, is_of_the_node)) {
        step.admitted.report(is_refused(step.plan, answer.findings) ? Fault::refused_for
                                                                    : Fault::met);
    }
    return answer;
}

// Under `observe`, the check of a whole job tells what `strict` would find.
const Findings& for_the_job(const Answer& answer, Mode mode) {
    return mode == Mode::fix ? answer.findings : answer.under_strict;
}

// Until the script has started it has set no trap, and `scancel -b -s USR1` would end the job.
struct IgnoredWarnings {
    IgnoredWarnings() = default;
    IgnoredWarnings(const IgnoredWarnings&) = delete;
    IgnoredWarnings& operator=(const IgnoredWarnings&) = delete;
    ~IgnoredWarnings() {
        (void)std::signal(SIGUSR1, first);
        (void)std::signal(SIGUSR2, second);
    }

    sighandler_t first = std::signal(SIGUSR1, SIG_IGN);
    sighandler_t second = std::signal(SIGUSR2, SIG_IGN);
};

// What this node found, and whether this task is the one that told of it.
struct Admission {
    bool refused = false;
    bool told_here = false;
    Findings findings = {};
    std::string message = {};
};

// The first task to come checks the node and tells the job. The others wait for its verdict.
Admission admit_to_node(spank_t spank, SlurmStep& step, const Place& place) {
    Admission admission;
    LogEntry log;
    const auto decide = [&](Turn turn) {
        Request request = request_of(spank, step);
        request.notes_links = !step.job_has_one_node;
        const Answer answer = check_node(spank, step, place, request, turn,
                                         job_number(spank, S_JOB_STEPID) >= interactive_step);
        const bool refused = is_refused(step.plan, answer.findings);
        if (!refused) step.admitted.keep_marks(answer.links);
        admission.findings = for_the_job(answer, step.plan.mode);
        admission.message = job_message(request, answer.findings);
        log = log_entry(request, answer, refused);
        return !refused;
    };
    const auto announce = [&] {
        admission.told_here = true;
        write_all(STDERR_FILENO, admission.message);
        send_to_syslog(log);
    };
    if (job_number(spank, S_TASK_ID) != 0 && lacks_the_terminal(spank)) {
        step.admitted.let_another_go_first(Milliseconds(2000));
    }
    const int checks = place.in_image() ? 2 : 1;
    const Milliseconds patience =
        checks * (step.plan.settings().timeout + time_to_answer) + Milliseconds(1000);
    admission.refused = !step.admitted.get(decide, announce, patience);
    return admission;
}

// Checks the job's other nodes, and has a refused job requeued. Tells whether it is refused.
bool refuses_batch_job(spank_t spank, const SlurmStep& step, const Place& place,
                       const Admission& here) {
    bool checks_all = step.plan.whole_job() != WholeJob::no && !step.job_has_one_node;
    // Slurm starts no step for a user who seems to be root, so neither can the script.
    if (checks_all && (!place.obstacle().empty() || getuid() != job_number(spank, S_JOB_UID))) {
        log_unchecked(request_of(spank, step), "the rest of the job",
                      "srun cannot run in its container");
        checks_all = false;
    }
    if (!checks_all && !here.refused) return false;
    JobRequest job{request_of(spank, step), step.slurm_conf, components_of_batch_job(spank)};
    job.batch_job = step.job;
    job.findings = here.findings;
    for (Finding& finding : job.findings) finding.nodes = step.node;
    if (checks_all) extend(job.findings, check_whole_job(spank, job));
    if (!is_refused(step.plan, job.findings)) return false;

    // A requeue sends SIGTERM to this task. Its death would end the step, and with it the command,
    // which has yet to exclude the broken nodes.
    (void)std::signal(SIGTERM, SIG_IGN);
    follow_up_refusal(spank, job);
    return true;
}

// For the check of a whole job. Each node reports for itself, so one that stalls silences no other.
// It has no word if it would refuse less than the launch does, as during a rollout.
// False for a host that leaves libibverbs to the images, and so can send no traffic.
bool report_to_job(spank_t spank, SlurmStep& step, const Place& place, Mode launch, bool traffic) {
    const Plan& plan = step.plan;
    const bool takes_part = plan.checks && !plan.held_back_by_typo() &&
                            plan.mode >= std::min(launch, Mode::strict) &&
                            step.node != job_variable(spank, checked_node_variable);
    const Request request = request_of(spank, step);
    Answer answer;
    if (takes_part) {
        answer = check_node(spank, step, place, request, Turn::first, true);
    } else if (traffic && pyxis_is_loaded()) {
        answer.leaves_software_to_images =
            check_for_step(spank, place, request, true).leaves_software_to_images;
    }
    Findings findings = for_the_job(answer, launch);
    if (traffic && answer.leaves_software_to_images) {
        findings.push_back({Code::peer_silent,
                            {},
                            "no traffic was sent, since the host lacks libibverbs or a provider"});
    }
    write_all(STDOUT_FILENO, report_for_job(step.node, findings));
    return !answer.leaves_software_to_images;
}

// That step tests the node itself, and must live to report on it.
void admit_fabric(spank_t spank, SlurmStep& step, const Place& place, const Strings& flags) {
    const Plan& plan = step.plan;
    for (const std::string& flag : flags) {
        if (!starts_with(flag, "--for-launch=")) continue;
        const bool traffic = !contains(flags, "--no-traffic");
        const Mode launch = parse_mode(split(flag, '=')[1]).value_or(Mode::strict);
        const bool can_send = report_to_job(spank, step, place, launch, traffic);
        if (!traffic) _exit(0);
        // Without the request, its rank takes no part.
        if (!can_send) return;
    }
    if (plan.mode == Mode::observe) step.raise(spank, {targets_of(plan.settings(), true).at(0)});
    if (!plan.checks || plan.held_back_by_typo()) return;
    spank_setenv(spank, request_variable, keyed::write(request_of(spank, step)).c_str(), 1);
}

}  // namespace

void admit_task(spank_t spank, SlurmStep& step) {
    const auto flags = step.plan.mode == Mode::off ? std::nullopt : flags_of_fabric(spank);
    const Place place(step);
    if (flags) return admit_fabric(spank, step, place, *flags);
    const LentLimit::Return on_any_way_out{step.lent};
    const bool batch = job_number(spank, S_JOB_STEPID) == batch_step;
    std::optional<IgnoredWarnings> ignored;
    if (batch) ignored.emplace();
    const Admission here = admit_to_node(spank, step, place);
    if (!(batch && refuses_batch_job(spank, step, place, here)) && !here.refused) return;
    if (here.told_here && nodes_in_step(spank) > 1) {
        cancel_step(spank, step.node, step.slurm_conf, here.message);
    }
    // A failing hook does no more than this, buries the message under two lines of Slurm's for
    // each task, and is ignored under an `optional` line.
    _exit(1);
}

}  // namespace ibp
