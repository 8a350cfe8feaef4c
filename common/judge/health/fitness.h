#pragma once

#include "judge/judge.h"

namespace ibp {

// What `health` makes of a node. It keeps as failures only those that prove the node unfit for
// every user's job. With `as_strict`, whatever else makes that mode refuse them all is a failure
// too.
Judgement judge_fitness(const Facts& facts, const Configuration& configuration, bool as_strict);

// What is wrong with ib-preflight's own setup.
void judge_upkeep(const Facts& facts, Findings& findings);

}  // namespace ibp
