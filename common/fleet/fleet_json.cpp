#include "fleet/fleet.h"
#include "model/finding_json.h"
#include "report/report.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

using nlohmann::json;

json object_on(Finding finding, const Strings& nodes) {
    finding.nodes = fold_hosts(nodes);
    return object_of(finding);
}

// What holds for all of its nodes.
Finding as_one(const Section& section) {
    Finding finding = section.first();
    // JSON gives one message. Where nodes differ, it says whose it is.
    const auto& [message, nodes] = *section.messages.begin();
    if (section.messages.size() > 1) finding.message = "on " + fold_hosts(nodes) + ": " + message;
    finding.cards.clear();
    finding.subject.names = mapped(section.subjects, [](auto& subject) { return subject.first; });
    if (finding.severity == Severity::note) {
        finding.cause.clear();
        finding.remedy = {};
    }
    return finding;
}

json section_object(const Section& section) {
    const bool alike = section.variants.size() == 1;
    json object = object_on(alike ? section.first() : as_one(section), section.nodes);
    object["subjects"] = json::array();
    for (const auto& [subject, nodes] : section.subjects) {
        object["subjects"].push_back({{"subject", subject}, {"nodes", fold_hosts(nodes)}});
    }
    if (alike) return object;
    for (const auto& [finding, nodes] : section.variants) {
        object["variants"].push_back(object_on(*finding, *nodes));
    }
    return object;
}

json count_object(const JobSet& count) {
    return {{"jobs", count.jobs()},
            {"users", count.users.size()},
            {"nodes", fold_hosts(count.nodes())}};
}

void add_launches(const Launches& launches, json& all) {
    for (const auto& [code, count] : most_jobs_first(launches.by_code)) {
        all["launches"].push_back(count_object(*count));
        all["launches"].back()["code"] = code;
    }
    all["log"] = {{"lines", launches.lines},
                  {"unreadable_lines", launches.unreadable_lines},
                  {"would_refuse", count_object(launches.would_refuse)},
                  {"unchecked", count_object(launches.unchecked)},
                  {"cannot_tell", count_object(launches.cannot_tell)},
                  {"unblamed", count_object(launches.unblamed)},
                  {"requeues", launches.requeues},
                  {"drains", launches.drains},
                  {"drained", fold_hosts({launches.drained.begin(), launches.drained.end()})},
                  {"ports", json::array()}};
    for (const auto& [place, count] : most_jobs_first(launches.by_port)) {
        all["log"]["ports"].push_back(
            {{"nodes", place.first}, {"port", place.second}, {"jobs", *count}});
    }
}

}  // namespace

std::string fleet_as_json(const Fleet& fleet) {
    json all{{"schema", json_schema},
             {"verdict", name_of(fleet.verdict())},
             {"findings", mapped(sections_of(fleet), section_object)},
             {"cards", json::array()},
             {"differences", json::array()},
             {"modes", json::object()},
             {"launches", json::array()},
             {"log", nullptr},
             {"bad_reports", json::object()},
             {"nameless_reports", fleet.nameless},
             {"without_report", fleet.without_report},
             {"skipped_lines", fleet.skipped_lines},
             {"exclude", fold_hosts(fleet.nodes_to_avoid())}};
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        all["nodes"][name_of(verdict)] = fold_hosts(fleet.nodes_with(verdict));
    }
    all["nodes"]["missing"] = fold_hosts(fleet.missing);
    for (const NodeCard& card : cards_of(fleet)) {
        all["cards"].push_back(card_object(*card.card));
        all["cards"].back().update({{"node", card.node}, {"probe", text_or_null(card.probe)}});
    }
    for (const auto& [difference, nodes] : differences_of(fleet)) {
        const auto& [trait, value, usual] = difference;
        all["differences"].push_back(
            {{"in", trait}, {"value", value}, {"usual", usual}, {"nodes", fold_hosts(nodes)}});
    }
    for (const auto& [mode, nodes] : modes_of(fleet)) all["modes"][mode] = fold_hosts(nodes);
    if (fleet.launches) add_launches(*fleet.launches, all);
    for (const auto& [reason, nodes] : fleet.doubts) all["bad_reports"][reason] = fold_hosts(nodes);
    return all.dump() + "\n";
}

}  // namespace ibp
