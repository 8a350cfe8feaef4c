#pragma once

#include <functional>

#include "launch/gather.h"
#include "limits/limits.h"
#include "report/report.h"
#include "settings/plan.h"

namespace ibp {

// Whose limits are raised, and how, is what differs most between schedulers.
using RaiseLimits = std::function<std::optional<Limits>()>;

Report preflight(const Plan& plan, const RaiseLimits& raise, const Vantage& vantage);

}  // namespace ibp
