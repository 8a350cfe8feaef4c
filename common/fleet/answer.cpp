#include "fleet/answer.h"

#include <nlohmann/json.hpp>
#include <set>

#include "model/card.h"
#include "model/finding_json.h"
#include "report/formats.h"

namespace ibp {
namespace {

using nlohmann::json;

std::string text_at(const json& object, const char* key, std::size_t most = 1000) {
    const auto found = object.find(key);
    if (found == object.end() || !found->is_string()) return "";
    return printable(std::string_view(found->get_ref<const std::string&>()).substr(0, most));
}

// Empty unless it is a whole number.
std::string number_at(const json& object, const char* key) {
    const auto found = object.find(key);
    if (found == object.end() || !found->is_number_unsigned()) return "";
    return std::to_string(found->get<std::uint64_t>());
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

// From what is left of a report.
std::string owner_of(const std::string& text) {
    const std::size_t key = text.find(R"("node":)");
    if (key == std::string::npos) return "";
    // node, the colon, the name, and what follows it
    const Strings parts = split(text.substr(key + 1, 300), '"');
    return parts.size() > 3 && trim(parts[1]) == ":" ? printable(parts[2]) : "";
}

Answer doubtful(const std::string& node, const char* doubt) {
    return {node, {Verdict::unknown, doubt, {}, {}}};
}

std::vector<Fleet::Item> items_of(const json& report) {
    std::vector<Fleet::Item> items;
    for (const json& finding : array_at(report, "findings")) {
        Severity severity = Severity::unknown;
        for (const Severity known : {Severity::failure, Severity::warning, Severity::note}) {
            if (is(finding, "severity", name_of(known))) severity = known;
        }
        items.push_back({severity, excerpt(text_at(finding, "code")),
                         text_at(finding, "subject", SIZE_MAX), text_at(finding, "message"),
                         text_at(finding, "remedy")});
    }
    return items;
}

Fleet::Traits traits_of(const json& report) {
    if (!report.contains("adapters") || !report["adapters"].is_array()) return {};
    std::size_t usable = 0;
    std::map<std::string, std::set<std::string>> seen;
    for (const json& adapter : report["adapters"]) {
        for (const json& port : array_at(adapter, "ports")) {
            if (!is(port, "counted", true)) continue;
            seen["firmware"].insert(text_at(adapter, "firmware"));
            seen["link_layer"].insert(text_at(port, "link_layer"));
            if (!is(port, "usable", true)) continue;
            ++usable;
            seen["port_names"].insert(text_at(adapter, "name") + ":" + number_at(port, "port"));
            seen["mtu"].insert(number_at(port, "mtu"));
            const auto rate = port.find("rate_gbps");
            const auto gbps = rate == port.end() ? std::nullopt : to_quantity(rate->dump());
            if (gbps) seen["rate_gbps"].insert(thousandths(gbps->thousandths));
        }
    }
    seen["usable_ports"].insert(std::to_string(usable));
    Fleet::Traits traits;
    for (auto& [trait, values] : seen) {
        values.erase("");
        if (!values.empty()) traits[trait] = join({values.begin(), values.end()}, "+");
    }
    return traits;
}

std::vector<Fleet::Card> cards_of(const json& report, const std::vector<Fleet::Item>& items) {
    std::map<std::string, Severity> worst;
    for (const Fleet::Item& item : items) {
        if (item.severity == Severity::note) continue;
        for (const std::string& subject : nonempty_pieces(item.subject, ',')) {
            // A subject is an adapter, or one of its ports.
            for (const std::string& name : {subject, subject.substr(0, subject.rfind(':'))}) {
                Severity& so_far = worst.emplace(name, item.severity).first->second;
                so_far = std::min(so_far, item.severity);
            }
        }
    }
    std::vector<Fleet::Card> cards;
    for (const json& adapter : array_at(report, "adapters")) {
        const auto found = worst.find(text_at(adapter, "name"));
        if (found == worst.end()) continue;
        Card details;
        keys(details,
             [&](const char* key, std::string& value) { value = text_at(adapter, key, 128); });
        if (!is_identified(details)) continue;
        cards.push_back({"", found->first, found->second, details, text_at(report, "probe", 128)});
    }
    return cards;
}

}  // namespace

std::optional<Answer> read_answer(const std::string& text) {
    const json report = json::parse(text, nullptr, false);
    if (report.is_discarded()) return doubtful(owner_of(text), "damaged");
    if (!report.contains("schema") && !report.contains("verdict")) return std::nullopt;
    const std::string node = text_at(report, "node").substr(0, 255);
    const json schema = report.value("schema", json());
    if (schema.is_number() && schema > json_schema) return doubtful(node, "later_schema");

    const bool whole = report.contains("findings") && report["findings"].is_array();
    if (node.empty() || schema != json_schema || !whole) return doubtful(node, "damaged");
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        if (is(report, "verdict", name_of(verdict))) {
            Answer answer{node, {verdict, "", items_of(report), traits_of(report)}};
            answer.cards = cards_of(report, answer.state.items);
            return answer;
        }
    }
    return doubtful(node, "damaged");
}

}  // namespace ibp
