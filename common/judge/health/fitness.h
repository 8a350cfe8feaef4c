#pragma once

#include "judge/judge.h"

namespace ibp {

// What `health` makes of a node. It keeps as failures only those that prove the node unfit for
// every user's job. With `as_strict`, whatever else makes that mode refuse them all is a failure
// too.
Judgement judge_fitness(const Facts& facts, const Configuration& configuration, bool as_strict);

// What else could explain a fault that root finds.
struct Occasion {
    bool just_booted = false;
    bool in_jobs_mounts = false;  // a job can have a /dev/shm of its own
    bool idle = false;            // no job's load was on the node
};

// Whether a finding of `judge_fitness` is one that no job can have caused, and that waiting will
// not mend.
bool is_reason_to_drain(const Finding& finding, const Occasion& occasion);

}  // namespace ibp
