// Probes that hung or died.

#include <tuple>

#include "judge/rules.h"
#include "model/phrases.h"

namespace ibp {
namespace {

Finding unfinished(const Evidence& evidence, const Subject& subject, const std::string& doing,
                   const std::string& ending) {
    if (ending.empty() && evidence.survey.timed_out) {
        return {Code::probe_timeout, subject,
                "the probe gave no answer within " +
                    thousandths(evidence.facts.time_allowed.count()) + " s, while " + doing,
                by_administrator("look in `dmesg` for a hung driver or firmware; on a node that is "
                                 "only slow, raise the setting timeout")};
    }
    std::string cause = ending.empty() ? evidence.survey.failure : ending;
    if (cause.empty()) cause = "ended without an answer";
    return {Code::probe_crashed, subject, "the probe did not finish " + doing,
            by_administrator("run `ib-preflight check` on the node, and look in `dmesg` for a "
                             "crash or an out-of-memory kill"),
            cause};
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
        if (survey.stage == Stage::user) {
            findings.back().remedy = by_administrator(
                "see that `id` knows the user on this node; for `health` it is the setting "
                "health_user");
        }
    }
}

}  // namespace ibp
