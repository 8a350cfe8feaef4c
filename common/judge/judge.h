#pragma once

// From facts and settings to findings. Nothing here touches the system.

#include "model/facts.h"
#include "model/finding.h"
#include "settings/load.h"

namespace ibp {

struct Judgement {
    Findings findings;  // worst first
    bool has_rdma = false;
};

// Unless `strict`, a node without RDMA has no fault, as long as the settings expect none.
Judgement judge(const Facts& facts, const Configuration& configuration, bool strict);

// Keeps as failures only those that prove the node unfit for every user's job.
void judge_fitness(Findings& findings, const Facts& facts, const Configuration& configuration);

enum class Verdict { pass, fail, unknown };
Verdict verdict_of(const Findings& findings);
std::string name_of(Verdict verdict);

}  // namespace ibp
