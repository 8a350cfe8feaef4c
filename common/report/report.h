#pragma once

#include "judge/judge.h"

namespace ibp {

struct Report {
    Plan plan;
    Facts facts;
    Judgement judgement;

    const std::optional<Census>& census() const { return judgement.census; }
    const Findings& findings() const { return judgement.findings; }
};

}  // namespace ibp
