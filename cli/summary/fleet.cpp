#include "summary/fleet.h"

#include <nlohmann/json.hpp>
#include <set>
#include <unordered_set>

#include "os/identity.h"
#include "report/formats.h"

namespace ibp {
namespace {

using nlohmann::json;

std::string text_at(const json& object, const char* key) {
    const auto found = object.find(key);
    if (found == object.end() || !found->is_string()) return "";
    return printable(std::string_view(found->get_ref<const std::string&>()).substr(0, 1000));
}

const json& array_at(const json& object, const char* key) {
    static const json none = json::array();
    const auto found = object.find(key);
    return found != object.end() && found->is_array() ? *found : none;
}

template <class Value>
bool is(const json& object, const char* key, const Value& value) {
    const auto found = object.find(key);
    return found != object.end() && *found == value;
}

// From what is left of a report, or failing that from a label that is no task number.
std::string owner_of(const std::string& text, const std::string& label) {
    constexpr std::string_view key = R"("node":")";
    const std::size_t start = text.find(key);
    const std::size_t end = start == std::string::npos ? start : text.find('"', start + key.size());
    if (end != std::string::npos) {
        return excerpt(text.substr(start + key.size(), end - start - key.size()));
    }
    return to_number(label) ? "" : short_name(label);
}

void record(Fleet& fleet, const std::string& node, Verdict verdict) {
    const auto [place, is_new] = fleet.verdicts.emplace(node, verdict);
    if (is_new) return;
    fleet.doubts["repeated"].push_back(node);
    place->second = verdict == Verdict::fail || place->second == Verdict::fail ? Verdict::fail
                                                                               : Verdict::unknown;
}

void doubt(Fleet& fleet, const std::string& node, const char* reason) {
    if (node.empty()) {
        ++fleet.nameless;
        return;
    }
    fleet.doubts[reason].push_back(node);
    record(fleet, node, Verdict::unknown);
}

Fleet::Item item_of(const Finding& finding) {
    return {finding.severity, name_of(finding.code), finding.subject, finding.message,
            remedy_text(finding.remedy)};
}

void add_item(Fleet& fleet, const std::string& node, const Fleet::Item& item) {
    // One code can have several causes, which need different fixes.
    const std::string remedy = item.severity == Severity::note ? "" : item.remedy;
    fleet.findings[{item.severity, item.code, remedy}][{item.message, item.subject}].push_back(
        node);
}

void add_findings(Fleet& fleet, const std::string& node, const json& report) {
    for (const json& finding : array_at(report, "findings")) {
        Severity severity = Severity::unknown;
        for (const Severity known : {Severity::failure, Severity::warning, Severity::note}) {
            if (is(finding, "severity", name_of(known))) severity = known;
        }
        add_item(fleet, node,
                 {severity, excerpt(text_at(finding, "code")), text_at(finding, "subject"),
                  text_at(finding, "message"), text_at(finding, "remedy")});
    }
}

void add_traits(Fleet& fleet, const std::string& node, const json& report) {
    if (!report.contains("adapters") || !report["adapters"].is_array()) return;
    std::size_t usable = 0;
    std::map<std::string, std::set<std::string>> seen;
    for (const json& adapter : report["adapters"]) {
        for (const json& port : array_at(adapter, "ports")) {
            if (!is(port, "counted", true)) continue;
            seen["firmware"].insert(text_at(adapter, "firmware"));
            seen["link_layer"].insert(text_at(port, "link_layer"));
            if (!is(port, "usable", true)) continue;
            ++usable;
            const auto rate = port.find("rate_gbps");
            const auto gbps = rate == port.end() ? std::nullopt : to_quantity(rate->dump());
            if (gbps) seen["rate_gbps"].insert(thousandths(gbps->thousandths));
        }
    }
    seen["usable_ports"].insert(std::to_string(usable));
    for (auto& [trait, values] : seen) {
        values.erase("");
        if (!values.empty()) {
            fleet.traits[trait][join({values.begin(), values.end()}, "+")].push_back(node);
        }
    }
}

}  // namespace

void Fleet::add_node(const std::string& node, const Findings& found) {
    for (const Finding& finding : found) add_item(*this, node, item_of(finding));
    record(*this, node, verdict_of(found));
}

void Fleet::add_between(const Strings& nodes, const Finding& finding) {
    between.emplace_back(item_of(finding), nodes);
}

void Fleet::add(const std::string& text, const std::string& label) {
    const json report = json::parse(text, nullptr, false);
    if (report.is_discarded()) return doubt(*this, owner_of(text, label), "damaged");
    if (!report.contains("schema") && !report.contains("verdict")) {
        ++skipped_lines;
        return;
    }
    const std::string node = text_at(report, "node").substr(0, 255);
    const json schema = report.value("schema", json());
    if (schema.is_number() && schema > json_schema) return doubt(*this, node, "later_schema");

    std::optional<Verdict> verdict;
    for (const Verdict known : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        if (is(report, "verdict", name_of(known))) verdict = known;
    }
    const bool whole = report.contains("findings") && report["findings"].is_array();
    if (node.empty() || schema != json_schema || !verdict || !whole) {
        return doubt(*this, node, "damaged");
    }
    if (verdicts.count(node) == 0) add_traits(*this, node, report);
    add_findings(*this, node, report);
    record(*this, node, *verdict);
}

void Fleet::expect(const Strings& nodes) {
    // A short name and a full one can be the same node; two full ones cannot.
    std::unordered_set<std::string> answered;
    std::unordered_set<std::string> shortened;
    for (const auto& entry : verdicts) {
        answered.insert(lower(entry.first));
        shortened.insert(lower(short_name(entry.first)));
    }
    std::unordered_set<std::string> seen;
    for (const std::string& node : nodes) {
        const std::string name = lower(node);
        const bool found =
            answered.count(name) + answered.count(short_name(name)) + shortened.count(name) > 0;
        if (seen.insert(name).second && !found) missing.push_back(node);
    }
}

Verdict Fleet::verdict() const {
    const auto some_node = [&](Verdict wanted) {
        return any(verdicts, [&](const auto& entry) { return entry.second == wanted; });
    };
    const auto some_between = [&](Severity wanted) {
        return any(between, [&](const auto& entry) { return entry.first.severity == wanted; });
    };
    if (some_node(Verdict::fail) || some_between(Severity::failure)) return Verdict::fail;
    const bool unsure = some_node(Verdict::unknown) || some_between(Severity::unknown) ||
                        verdicts.empty() || !missing.empty() || nameless > 0;
    return unsure ? Verdict::unknown : Verdict::pass;
}

}  // namespace ibp
