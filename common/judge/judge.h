#pragma once

// From facts and settings to findings. Nothing here touches the system.

#include "judge/census.h"
#include "model/facts.h"
#include "model/finding.h"
#include "settings/findings.h"

namespace ibp {

struct Judgement {
    Findings findings;             // worst first
    std::optional<Census> census;  // if there was a survey
};

// Unless `strict`, a node without RDMA has no fault, as long as the settings expect none.
Judgement judge(const Facts& facts, const Configuration& configuration, bool strict);

}  // namespace ibp
