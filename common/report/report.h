#pragma once

#include "judge/judge.h"
#include "settings/plan.h"

namespace ibp {

struct Report {
    Plan plan;
    Facts facts;
    Judgement judgement;
    Findings under_strict = {};  // what the same launch would have found in that mode

    const std::optional<Census>& census() const { return judgement.census; }
    const Findings& findings() const { return judgement.findings; }

    bool refuses_for(const Finding& finding, Mode mode) const {
        if (mode >= Mode::strict) return finding.severity <= Severity::unknown;
        return mode == Mode::fix && finding.code == Code::memlock_low && judgement.has_rdma();
    }
    bool would_refuse(Mode mode) const {
        return any(findings(), [&](const Finding& finding) { return refuses_for(finding, mode); });
    }
    bool refused() const { return plan.may_refuse() && would_refuse(plan.mode); }
};

}  // namespace ibp
