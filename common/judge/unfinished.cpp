// Probes that hung or died.

#include <tuple>

#include "judge/rules.h"
#include "model/phrases.h"

namespace ibp {
namespace {

Finding unfinished(const Evidence& evidence, const Subject& subject, const std::string& doing,
                   const std::string& ending) {
    std::string cause = ending.empty() ? evidence.survey.failure : ending;
    if (cause.empty()) cause = "ended without an answer";
    return unfinished_probe(subject, doing,
                            ending.empty() && evidence.survey.timed_out ? "" : cause,
                            evidence.facts.time_allowed);
}

}  // namespace

void judge_unfinished(const Evidence& evidence, Findings& findings) {
    const Survey& survey = evidence.survey;
    std::vector<const Adapter*> stuck;
    bool unreached = false;
    for (const Adapter& adapter : survey.adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        if (adapter.trial.state != Trial::State::running) continue;
        if (adapter.trial.step == Step::queued && adapter.ending.empty()) {
            unreached = true;
        } else {
            stuck.push_back(&adapter);
        }
    }
    const auto fault_of = [&](const Adapter* adapter) {
        return std::make_tuple(evidence.census.counts(*adapter), describe_last_step(*adapter),
                               adapter->ending);
    };
    for (const auto& group : group_by(stuck, fault_of)) {
        const Adapter& first = *group[0];
        const Strings names = names_of(group);
        findings.push_back(note_unless(
            evidence.census.counts(first),
            unfinished(evidence, {Subject::adapters, names},
                       describe_last_step(first) + " on " + in_words(names), first.ending)));
    }

    // An adapter can also fail, and then hang or crash while it is closed. The failure says enough.
    const bool all_answered = !survey.adapters.empty() && survey.stage == Stage::adapters;
    if (unreached || (!survey.finished() && !all_answered)) {
        findings.push_back(unfinished(evidence, {Subject::whole_probe, {"probe"}},
                                      describe(std::min(survey.stage, Stage::adapters)), ""));
    }
}

}  // namespace ibp
