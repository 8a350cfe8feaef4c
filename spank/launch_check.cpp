#include "launch_check.h"

#include "command.h"
#include "os/identity.h"

namespace ibp {
namespace {

// How the command ends when it does not understand its arguments.
constexpr int exit_usage = 2;

// `no_answer` is how the check ended, if one was called for.
Report unprobed(const LaunchRequest& request, const std::optional<Reply>& no_answer) {
    Facts facts;
    facts.limits = request.limits;
    if (no_answer) {
        facts.exempt = exempt_from_memlock();
        facts.time_allowed = request.plan.settings().timeout;
        Survey& survey = facts.survey.emplace();
        survey.timed_out = no_answer->timed_out;
        survey.failure = printable(no_answer->failure);
    }
    const Plan& plan = request.plan;
    Report report{plan, facts, judge_unprobed(facts, plan.configuration)};
    if (!plan.raises()) facts.limits.reset();  // `strict` would have raised it
    report.under_strict = judge_unprobed(facts, plan.configuration).findings;
    return report;
}

// An upgrade refuses no job, so for the moment that it takes, jobs go unchecked.
Report during_upgrade(const LaunchRequest& request) {
    Report report = unprobed(request, std::nullopt);
    if (request.plan.settings().ignores(Code::probe_crashed)) return report;
    report.judgement.findings.push_back(
        {Code::probe_crashed,
         {Subject::whole_probe, {"probe"}},
         "this launch was not checked",
         by_administrator("unless an upgrade is under way, install both from the same release"),
         printable(installed_command()) + " is older than the plugin",
         Severity::warning});
    return report;
}

}  // namespace

LaunchAnswer check_launch(const LaunchRequest& request, const Strings& environment,
                          SharedDecision::Turn turn) {
    using Turn = SharedDecision::Turn;
    const Plan& plan = request.plan;
    if (plan.mode == Mode::off) return answer_for({plan, {}, {}}, request);
    if (!plan.checks || !plan.settings().calls_for_probe(request.limits)) {
        return answer_for(unprobed(request, std::nullopt), request);
    }
    if (turn != Turn::first) {
        const Reply none{"", turn == Turn::first_is_late, "the task that ran it was killed"};
        return answer_for(unprobed(request, none), request);
    }

    const Reply reply = ask_command(launch_subcommand, request, environment, time_for_check(plan));
    if (const auto answer = read_launch_answer(reply.text)) return *answer;
    return answer_for(
        reply.exit_status == exit_usage ? during_upgrade(request) : unprobed(request, reply),
        request);
}

}  // namespace ibp
