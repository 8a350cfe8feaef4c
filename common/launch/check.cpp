#include "launch/check.h"

#include "judge/judge.h"
#include "limits/limits.h"
#include "probe/gather.h"

namespace ibp {
namespace {

// A launch asks two things: what this job meets, and what it would meet under `strict`.
Answer check_for_job(const Request& request, Deadline deadline) {
    const Plan& plan = request.plan;
    // Under `observe` the probe alone gets the limit that `strict` would give.
    const Limits if_strict =
        plan.raises() ? request.limits : limits_if_raised(request.limits, plan.settings());
    Facts facts = gather(plan, if_strict, {"", request.in_job, request.audience.asked}, deadline);
    const Findings under_strict = without_notes(judge(facts, plan.configuration, true).findings);
    if (plan.strict()) return {under_strict, under_strict};
    facts.limits = request.limits;
    return {without_notes(judge(facts, plan.configuration, false).findings), under_strict};
}

}  // namespace

Findings without_notes(Findings findings) {
    const auto is_note = [](const Finding& finding) { return finding.severity == Severity::note; };
    findings.erase(std::remove_if(findings.begin(), findings.end(), is_note), findings.end());
    return findings;
}

int serve_launch(Deadline::Clock::time_point started, Inspector inspector) {
    // A history of the largest size grows as it is quoted.
    Channel caller{Fd(channel_fd), 4 * max_reply_bytes};
    const Deadline patience(std::chrono::hours(1));
    const auto request = keyed::parse<Request>(caller.read_line(patience).value_or(""));
    if (!request || (request->inspection && inspector == nullptr)) return 2;
    const Deadline deadline(request->time_left, started);
    const Answer answer = request->inspection ? inspector(*request, caller, deadline)
                                              : check_for_job(*request, deadline);
    return caller.send_line(write_form(answer).dump(), patience) ? 0 : 1;
}

}  // namespace ibp
