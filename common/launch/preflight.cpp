#include "launch/preflight.h"

#include <ctime>

namespace ibp {

// settings -> raise limits -> gather facts -> judge -> report
Report preflight(const Plan& plan, const RaiseLimits& raise, const Vantage& vantage) {
    if (plan.mode == Mode::off) return {plan, Facts(), Judgement()};
    const std::optional<Limits> limits = raise();
    Report report{plan, Facts(), Judgement()};
    Facts& facts = report.facts;
    if (vantage.sysroot.empty()) facts.time = std::time(nullptr);
    // Under `observe` the probe alone gets the raised limit, to learn what `strict` would meet.
    const bool lend = plan.mode == Mode::observe && plan.checks && limits;
    facts.limits = lend ? limits_if_raised(*limits, plan.settings()) : limits;
    if (plan.checks) gather(plan.settings(), vantage, facts);
    report.judgement = judge(facts, plan.configuration, true);
    report.under_strict = report.findings();
    facts.limits = limits;
    if (!plan.strict()) report.judgement = judge(facts, plan.configuration, false);
    return report;
}

}  // namespace ibp
