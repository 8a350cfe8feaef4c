#include "launch_check.h"

#include "command.h"
#include "os/identity.h"

namespace ibp {
namespace {

// `no_answer` is how the check ended, if one was called for.
Report unprobed(const LaunchRequest& request, const std::optional<ChildResult>& no_answer) {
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
        const ChildResult none{"", -1, "the task that ran it was killed", "",
                               turn == Turn::first_is_late};
        return answer_for(unprobed(request, none), request);
    }

    const ChildResult reply =
        ask_command(launch_subcommand, request, environment, time_for_check(plan));
    if (const auto answer = read_launch_answer(reply.output)) return *answer;
    return answer_for(unprobed(request, reply), request);
}

}  // namespace ibp
