#include "judge/judge.h"

#include "judge/rules.h"
#include "model/card.h"

namespace ibp {
namespace {

void add_cards(const Survey& survey, Finding& finding) {
    if (scope_of(finding.code) == Scope::layout) return;
    for (const Adapter& adapter : survey.adapters) {
        if (finding.subject.is_about(adapter.name) && is_identified(card_of(adapter))) {
            finding.cards.push_back(card_of(adapter));
        }
    }
}

template <class Rules>
Judgement judge_by(const Facts& facts, const Configuration& configuration, Rules apply_rules) {
    Judgement judgement;
    Findings& findings = judgement.findings;
    if (facts.limits) judge_raise(*facts.limits, findings);
    if (facts.survey) {
        const Census& census = judgement.census.emplace(*facts.survey, configuration.settings);
        apply_rules(Evidence{facts, *census.survey, configuration.settings, census}, findings);
        for (Finding& finding : findings) add_cards(*census.survey, finding);
    }
    for (const Problem& problem : configuration.problems) {
        findings.push_back(
            {Code::config_invalid,
             {Subject::file, {problem.where}},
             problem.where + ": " + problem.what,
             by_administrator("correct it, then confirm with `ib-preflight config`")});
    }
    apply_site_choices(findings, configuration.settings);
    return judgement;
}

void judge_limit_and_probe(const Evidence& evidence, Findings& findings) {
    judge_memlock(evidence, findings);
    judge_unfinished(evidence, findings);
}

// On a host this is the sign of an ordinary NIC. Whoever uses `run` in a container expects RDMA.
bool container_lacks_rdma_software(const Evidence& evidence) {
    return evidence.facts.asked && evidence.facts.container && evidence.settings.min_ports != 0 &&
           any(evidence.census.ports, [](const PortView& view) {
               return view.counts && view.active() && !view.port->lacks_address;
           });
}

}  // namespace

Judgement judge(const Facts& facts, const Configuration& configuration, bool strict) {
    return judge_by(facts, configuration, [&](const Evidence& evidence, Findings& findings) {
        const Settings& settings = evidence.settings;
        const bool wanted = evidence.census.has_rdma || settings.expects_rdma() ||
                            (strict && settings.min_ports != 0);
        if (wanted || !evidence.survey.finished()) judge_limit_and_probe(evidence, findings);
        if (!wanted && container_lacks_rdma_software(evidence)) judge_adapters(evidence, findings);
        judge_links(evidence, findings);
        if (!wanted || (settings.probe == Depth::none && facts.limits)) return;
        judge_adapters(evidence, findings);
        judge_supply(evidence, findings);
        judge_ports(evidence, findings);
        judge_environment(evidence, findings);
        judge_host(evidence, findings);
        judge_gpudirect(evidence, findings);
    });
}

Judgement judge_unprobed(const Facts& facts, const Configuration& configuration) {
    return judge_by(facts, configuration, judge_limit_and_probe);
}

void apply_site_choices(Findings& findings, const Settings& settings) {
    const auto ignored = [&](const Finding& finding) { return settings.ignores(finding.code); };
    findings.erase(std::remove_if(findings.begin(), findings.end(), ignored), findings.end());
    for (Finding& finding : findings) {
        if (finding.severity == Severity::warning && contains(settings.fail, finding.code)) {
            finding.severity = Severity::failure;
        }
    }
    sort_worst_first(findings);
}

}  // namespace ibp
