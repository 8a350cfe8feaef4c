#include "judge/judge.h"

#include "judge/rules.h"

namespace ibp {
namespace {

void add_cards(const Survey& survey, Finding& finding) {
    if (scope_of(finding.code) == Scope::layout) return;
    for (const Adapter& adapter : survey.adapters) {
        if (finding.subject.is_about(adapter.name) && card_of(adapter).is_identified()) {
            finding.cards.push_back(card_of(adapter));
        }
    }
}

// On a host this is the sign of an ordinary NIC. Whoever uses `run` in a container expects RDMA.
bool container_lacks_rdma_software(const Evidence& evidence) {
    return evidence.facts.asked && evidence.facts.container && evidence.settings.min_ports != 0 &&
           any(evidence.census.ports, [](const PortView& view) {
               return view.counts_and_is_active() && !view.port->lacks_address;
           });
}

void apply_rules(const Evidence& evidence, bool strict, Findings& findings) {
    const Settings& settings = evidence.settings;
    const bool wanted =
        evidence.census.has_rdma || settings.expects_rdma() || (strict && settings.min_ports != 0);
    if (wanted || !evidence.survey.finished()) {
        judge_memlock(evidence, findings);
        judge_unfinished(evidence, findings);
    }
    if (!wanted && container_lacks_rdma_software(evidence)) judge_adapters(evidence, findings);
    judge_links(evidence, findings);
    if (!wanted || (settings.probe == Depth::none && evidence.facts.limits)) return;
    for (const auto rules : {judge_adapters, judge_supply, judge_inactive, judge_rates,
                             judge_addresses, judge_network, judge_environment, judge_host}) {
        rules(evidence, findings);
    }
}

// No job should wait for a node that may never have had RDMA, or for an adapter that it did not ask
// the scheduler for.
void doubt_repair(const Census& census, Finding& finding) {
    if (finding.severity != Severity::failure || scope_of(finding.code) != Scope::node) return;
    finding.expects_repair = !any(census.survey->adapters, [&](const Adapter& adapter) {
        return withheld(adapter) && finding.subject.is_about(adapter.name);
    });
    if (census.expects_rdma || !census.survey->finished()) return;
    finding.expects_repair = false;
    if (!holds(finding.remedy.text, "min_ports=0")) {
        finding.remedy.text += "; if the node is meant to have no RDMA, set min_ports=0 for it";
    }
}

}  // namespace

Judgement judge(const Facts& facts, const Configuration& configuration, bool strict) {
    Judgement judgement;
    Findings& findings = judgement.findings;
    if (facts.limits) judge_raise(*facts.limits, findings);
    if (facts.survey) {
        const Census& census = judgement.census.emplace(*facts.survey, configuration.settings);
        apply_rules({facts, *census.survey, configuration.settings, census}, strict, findings);
        for (Finding& finding : findings) {
            add_cards(*census.survey, finding);
            doubt_repair(census, finding);
        }
    }
    add_invalid_settings(findings, configuration);
    apply_site_choices(findings, configuration.settings);
    return judgement;
}

}  // namespace ibp
