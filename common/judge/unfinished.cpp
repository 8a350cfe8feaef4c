// Probes that hung or died.

#include <tuple>

#include "judge/rules.h"

namespace ibp {
namespace {

Finding unfinished(const Evidence& evidence, const std::string& subject, const std::string& doing,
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
    return {Code::probe_crashed, subject,
            "the probe did not finish" + (doing.empty() ? "" : " " + doing),
            by_administrator("run `ib-preflight check` on the node, and look in `dmesg` for a "
                             "crash or an out-of-memory kill"),
            cause};
}

}  // namespace

void judge_unfinished(const Evidence& evidence, Findings& findings) {
    std::vector<const Adapter*> stuck;
    bool unreached = false;
    for (const Adapter& adapter : evidence.survey.adapters) {
        const Trial& trial = adapter.trial;
        if (adapter.skipped || trial.state == Trial::State::passed ||
            trial.state == Trial::State::failed) {
            continue;
        }
        if (trial.step == Step::queued && trial.state == Trial::State::running) {
            unreached = true;
        } else {
            stuck.push_back(&adapter);
        }
    }
    const auto fault_of = [&](const Adapter* adapter) {
        return std::make_tuple(counts(*adapter, evidence.census), adapter->trial.action,
                               adapter->trial.detail);
    };
    for (const auto& group : group_by(stuck, fault_of)) {
        Strings names;
        for (const Adapter* adapter : group) names.push_back(adapter->name);
        const Trial& trial = group[0]->trial;
        findings.push_back(
            note_unless(counts(*group[0], evidence.census),
                        unfinished(evidence, join(names, ","),
                                   trial.action + " on " + in_words(names), trial.detail)));
    }

    // An adapter can also fail, and then hang or crash while it is closed. The failure says enough.
    const bool all_answered =
        !evidence.survey.adapters.empty() && evidence.survey.action == trying_adapters;
    if (unreached || (!evidence.survey.finished && !all_answered)) {
        findings.push_back(unfinished(evidence, "probe", evidence.survey.action, ""));
        if (evidence.survey.action == looking_up_user) {
            findings.back().remedy = by_administrator(
                "see that `id` knows the user on this node; for `health` it is the setting "
                "health_user");
        }
    }
}

}  // namespace ibp
