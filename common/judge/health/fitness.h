#pragma once

#include "judge/judge.h"

namespace ibp {

// What `health` makes of a node. It keeps as failures only those that prove the node unfit for
// every user's job. With `as_strict`, whatever else makes that mode refuse them all is a failure
// too.
Judgement judge_fitness(const Facts& facts, const Configuration& configuration, bool as_strict);

// Whether a finding of the above, under `as_strict`, is one that no job can have caused and that
// waiting will not mend. `idle` says that no job's load was on the node.
bool is_reason_to_drain(const Finding& finding, std::int64_t uptime, bool idle);

// What is wrong with ib-preflight's own setup.
void judge_upkeep(const Facts& facts, Findings& findings);

}  // namespace ibp
