#include "preflight/preflight.h"

#include <ctime>

namespace ibp {

// settings -> raise limits -> gather facts -> judge -> report
Report preflight(const Plan& plan, const RaiseLimits& raise, const Vantage& vantage) {
    if (plan.mode == Mode::off) return {plan, Facts(), Judgement()};
    Facts facts;
    if (vantage.sysroot.empty()) facts.time = std::time(nullptr);
    facts.limits = raise();
    if (plan.checks) gather(plan.settings(), vantage, facts);
    Judgement judgement = judge(facts, plan.configuration, plan.strict());
    return {plan, std::move(facts), std::move(judgement)};
}

}  // namespace ibp
