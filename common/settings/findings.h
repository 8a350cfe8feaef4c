// What the settings do to findings, and the findings that need no facts.
#pragma once

#include "model/finding.h"
#include "settings/plan.h"

namespace ibp {

// Applies the settings `ignore` and `fail`, and puts the worst first.
void apply_site_choices(Findings& findings, const Settings& settings);

void add_invalid_settings(Findings& findings, const Configuration& configuration);
// `cause` is how the probe ended; without one, it ran out of time.
Finding unfinished_probe(const Subject& subject, const std::string& doing, const std::string& cause,
                         Milliseconds time_allowed);

}  // namespace ibp
