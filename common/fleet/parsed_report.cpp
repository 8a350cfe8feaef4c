#include <tuple>

#include "fleet/sweep.h"
#include "model/finding_json.h"
#include "report/report.h"

namespace ibp {
namespace {

template <class Value = std::string>
Value value_at(const keyed::Json& object, const char* key) {
    Value value{};
    keyed::read_key(object, key, value);
    return value;
}

// Null, which has no items, if there is none.
const keyed::Json& member(const keyed::Json& object, const char* key) {
    static const keyed::Json none;
    const auto found = object.find(key);
    return found == object.end() ? none : *found;
}

// From what is left of a report. In one of several nodes, that key is a card's.
std::string owner_of(const std::string& text) {
    const std::size_t key = text.find(R"("node":)");
    if (key == std::string::npos || text.find(R"("bad_reports")") < key) return "";
    // node, the colon, the name, and what follows it
    const Strings parts = split(text.substr(key + 1, 300), '"');
    return parts.size() > 3 && trim(parts[1]) == ":" ? printable(parts[2]) : "";
}

Traits traits_of(const keyed::Json& adapters) {
    if (!adapters.is_array()) return {};
    std::size_t usable = 0;
    std::map<std::string, std::set<std::string>> seen;
    for (const keyed::Json& adapter : adapters) {
        for (const keyed::Json& port : member(adapter, "ports")) {
            if (!value_at<bool>(port, "counted")) continue;
            seen["firmware"].insert(value_at(adapter, "firmware"));
            seen["link_layer"].insert(value_at(port, "link_layer"));
            if (!value_at<bool>(port, "usable")) continue;
            ++usable;
            seen["port_names"].insert(value_at(adapter, "name") + ":" +
                                      std::to_string(value_at<int>(port, "port")));
            if (const int mtu = value_at<int>(port, "mtu")) seen["mtu"].insert(std::to_string(mtu));
            const auto gbps = to_quantity(member(port, "rate_gbps").dump());
            if (gbps) seen["rate_gbps"].insert(thousandths(gbps->thousandths));
        }
    }
    seen["usable_ports"].insert(std::to_string(usable));
    Traits traits;
    for (auto& [trait, values] : seen) {
        values.erase("");
        if (!values.empty()) traits[trait] = join({values.begin(), values.end()}, "+");
    }
    return traits;
}

NodeResult result_of_node(const keyed::Json& report, Verdict verdict) {
    const keyed::Json& adapters = member(report, "adapters");
    NodeResult result{verdict, "", findings_in_report(report), traits_of(adapters),
                      excerpt(value_at(report, "probe"))};
    for (const char* key : {"mode", "settings_digest", "version"}) {
        const std::string value = value_at(report, key);
        if (!value.empty()) result.traits[key] = excerpt(value);
    }
    for (Finding& finding : result.findings) {
        if (!finding.cards.empty() || finding.severity == Severity::note) continue;
        // Up to release 1.1, only the list of adapters has the cards.
        for (const keyed::Json& adapter : adapters) {
            if (!finding.subject.is_about(value_at(adapter, "name"))) continue;
            Card card;
            keyed::read(adapter, card);
            if (card.is_identified()) finding.cards.push_back(card);
        }
    }
    return result;
}

ParsedReport report_of_fleet(const keyed::Json& report, Verdict verdict, std::size_t& names_left) {
    const auto expand = [&](const std::string& hostlist) {
        std::optional<Strings> names = names_in(hostlist, names_left);
        if (!names || names->size() > names_left) {
            throw std::length_error("the reports' host lists hold more than a million names");
        }
        names_left -= names->size();
        return *names;
    };
    const keyed::Json& lists = member(report, "nodes");
    // A node's verdict, its doubt, and the places of its findings, which are too large to copy for
    // each.
    using Outline = std::tuple<Verdict, std::string, std::vector<std::size_t>>;
    std::map<std::string, Outline> outlines;
    for (const Verdict own : {Verdict::pass, Verdict::unknown, Verdict::fail}) {
        for (const std::string& node : expand(value_at(lists, name_of(own).c_str()))) {
            outlines[node] = {own, "", {}};
        }
    }
    const auto is_unlisted = [&](const std::string& node) { return outlines.count(node) == 0; };
    for (const char* doubt : {"damaged", "later_schema", "repeated"}) {
        for (const std::string& node : expand(value_at(member(report, "bad_reports"), doubt))) {
            if (!is_unlisted(node)) std::get<std::string>(outlines[node]) = doubt;
        }
    }
    ParsedReport parsed{{}, verdict, {}, expand(value_at(lists, "missing"))};
    const Findings findings = findings_in_report(report);
    for (std::size_t i = 0; i < findings.size(); ++i) {
        const Strings nodes = expand(findings[i].nodes);
        if (!findings[i].blames_nodes || nodes.empty() || any(nodes, is_unlisted)) {
            parsed.between.emplace_back(findings[i], nodes);
            continue;
        }
        for (const std::string& node : nodes) std::get<2>(outlines[node]).push_back(i);
    }
    std::map<Outline, Strings> alike;
    for (const auto& [node, outline] : outlines) alike[outline].push_back(node);
    for (const auto& [outline, nodes] : alike) {
        const auto& [own, doubt, places] = outline;
        Findings& found = parsed.results.emplace_back(NodeResult{own, doubt}, nodes).first.findings;
        for (const std::size_t place : places) found.push_back(findings[place]);
    }
    return parsed;
}

ParsedReport report_of_node(const std::string& node, NodeResult result) {
    ParsedReport parsed;
    parsed.results.emplace_back(std::move(result), Strings{node});
    return parsed;
}

}  // namespace

std::optional<ParsedReport> parse_report(const std::string& text, std::size_t& names_left) {
    const keyed::Json report = keyed::Json::parse(text, nullptr, false);
    if (report.is_discarded()) return report_of_node(owner_of(text), {Verdict::unknown, "damaged"});
    if (!report.contains("schema") && !report.contains("verdict")) return std::nullopt;
    std::string node;
    Verdict verdict = Verdict::unknown;
    try {
        node = value_at(report, "node").substr(0, 255);
        const int schema = value_at<int>(report, "schema");
        if (schema > json_schema) return report_of_node(node, {verdict, "later_schema"});
        keyed::require(schema == json_schema, " has no schema");
        keyed::read(member(report, "verdict"), verdict);
        if (!node.empty()) return report_of_node(node, result_of_node(report, verdict));
        keyed::require(member(report, "nodes").is_object(), " names no node");
        return report_of_fleet(report, verdict, names_left);
    } catch (const keyed::Error&) {
        return report_of_node(node, {worse_of(verdict, Verdict::unknown), "damaged"});
    }
}

}  // namespace ibp
