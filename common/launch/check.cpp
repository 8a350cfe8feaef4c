#include "launch/check.h"

#include "judge/health/interruptions.h"
#include "launch/answer/answer.h"
#include "limits/limits.h"
#include "probe/probe.h"

namespace ibp {
namespace {

// A launch asks two things: what this job meets, and what it would meet under `strict`.
Answer check_for_job(const Request& request, Deadline deadline) {
    const Plan& plan = request.plan;
    // Under `observe` the probe alone gets the limit that `strict` would give.
    const Limits if_strict =
        plan.raises() ? request.limits : limits_if_raised(request.limits, plan.settings());
    ProbeOptions options{"", request.in_job, request.audience.asked};
    options.counters = request.notes_links;
    Facts facts = gather(plan, if_strict, options, deadline);
    const Judgement strictly = judge(facts, plan.configuration, true);
    const Findings under_strict = without_notes(strictly.findings);
    facts.limits = request.limits;
    const Findings findings = plan.strict()
                                  ? under_strict
                                  : without_notes(judge(facts, plan.configuration, false).findings);
    return {findings, under_strict, is_refused(plan, findings) ? "refused\n" : "admitted\n",
            request.notes_links && strictly.census ? write_marks(facts, *strictly.census) : "",
            strictly.census ? static_cast<std::int64_t>(strictly.census->usable()) : 0};
}

}  // namespace

int serve_launch(Deadline::Clock::time_point started, Inspector inspector) {
    // A history of the largest size grows as it is quoted.
    Channel caller{Fd(channel_fd), 4 * max_reply_bytes};
    const Deadline patience(std::chrono::hours(1));
    const auto request = keyed::parse<Request>(caller.read_line(patience).value_or(""));
    if (!request || (request->inspection && inspector == nullptr)) return 2;
    const Deadline deadline(request->time_left, started);
    const Answer answer = request->inspection ? inspector(*request, caller, deadline)
                                              : check_for_job(*request, deadline);
    return caller.send_line(write_answer(answer), patience) ? 0 : 1;
}

}  // namespace ibp
