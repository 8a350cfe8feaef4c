#include "model/finding_json.h"

namespace ibp {

IBP_WORDS(Subject::Kind, "node, limit, probe, adapters, ports, cards, module, file, variable")

namespace {

using keyed::Json;

// Empty if the key is absent or null.
std::string text_of(const Json& object, const char* key) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null()) return "";
    keyed::require(found->is_string(), " is not text");
    return printable_lines(found->get_ref<const std::string&>());
}

std::string line_of(const Json& object, const char* key) { return printable(text_of(object, key)); }

Subject subject_of(const Json& json) {
    // Reports of 1.1 do not say, and only their ports and adapters are ever told apart.
    const auto kind =
        from_name<Subject::Kind>(line_of(json, "subject_kind")).value_or(Subject::ports);
    const std::string text = line_of(json, "subject");
    if (text.empty()) return {kind, {}};
    return {kind, kind == Subject::file ? Strings{text} : split(text, ',')};
}

}  // namespace

Json object_of(const Finding& finding) {
    const Remedy& fix = finding.remedy;
    return {{"code", finding.code_name()},
            {"severity", name_of(finding.severity)},
            {"subject", finding.subject.text()},
            {"subject_kind", name_of(finding.subject.kind)},
            {"message", finding.message},
            {"cause", text_or_null(finding.cause)},
            {"remedy", fix.who.empty() ? fix.text : fix.who + ": " + fix.text},
            {"command", text_or_null(join(fix.commands, "\n"))},
            {"nodes", finding.nodes},
            {"blames_nodes", finding.blames_nodes},
            {"expects_repair", finding.expects_repair},
            {"cards", finding.cards.empty() ? Json::array() : keyed::as_tree(finding.cards)}};
}

void read_form(const Json& json, Finding& finding) {
    keyed::require(json.is_object(), " is not an object");
    const std::string code = excerpt(text_of(json, "code"));
    const std::string remedy = line_of(json, "remedy");
    const std::string commands = text_of(json, "command");
    const std::size_t colon = remedy.find(": ");
    const bool says_who = colon != std::string::npos && colon > 0;
    finding = {parse_code(code).value_or(Code::unrecognised),
               subject_of(json),
               line_of(json, "message"),
               {says_who ? remedy.substr(0, colon) : "", remedy.substr(says_who ? colon + 2 : 0),
                commands.empty() ? Strings() : split(commands, '\n')},
               line_of(json, "cause"),
               from_name<Severity>(line_of(json, "severity")).value_or(Severity::unknown),
               line_of(json, "nodes")};
    if (finding.code == Code::unrecognised) finding.later_code = code;
    keyed::read_key(json, "blames_nodes", finding.blames_nodes);
    keyed::read_key(json, "expects_repair", finding.expects_repair);
    keyed::read_key(json, "cards", finding.cards);
}

Findings findings_in_report(const Json& report) {
    keyed::require(
        report.is_object() && report.contains("findings") && report["findings"].is_array(),
        " has no list of findings");
    Findings findings;
    const auto add = [&](const Json& json) {
        read_form(json, findings.emplace_back());
        if (findings.back().nodes.empty()) findings.back().nodes = line_of(report, "node");
    };
    for (const Json& listed : report["findings"]) {
        if (!listed.contains("variants")) {
            add(listed);
            continue;
        }
        for (const Json& variant : listed["variants"]) add(variant);
    }
    return findings;
}

}  // namespace ibp
