#pragma once

// From facts and settings to findings. Nothing here touches the system.

#include "judge/census.h"
#include "model/facts.h"
#include "model/finding.h"
#include "settings/load.h"

namespace ibp {

struct Judgement {
    Findings findings;             // worst first
    std::optional<Census> census;  // if there was a survey

    bool has_rdma() const { return census && census->has_rdma; }
};

// Unless `strict`, a node without RDMA has no fault, as long as the settings expect none.
Judgement judge(const Facts& facts, const Configuration& configuration, bool strict);

// The same where no probe has answered, or none was called for. The plugin links no other rules.
Judgement judge_unprobed(const Facts& facts, const Configuration& configuration);

// Applies the settings `ignore` and `fail`, and puts the worst first. The two above do so.
void apply_site_choices(Findings& findings, const Settings& settings);

// Keeps as failures only those that prove the node unfit for every user's job. With `as_strict`,
// whatever else makes that mode refuse them all is a failure too.
Judgement judge_fitness(const Facts& facts, const Configuration& configuration, bool as_strict);

}  // namespace ibp
