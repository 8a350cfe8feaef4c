#include "explain/own_reports.h"

#include <nlohmann/json.hpp>

#include "explain/names.h"
#include "text/text.h"

namespace ibp::explain {
namespace {

using OwnFindings = std::vector<OwnFinding>;

void add_finding(OwnFindings& findings, std::string_view name, bool fails, std::string_view nodes) {
    const auto code = parse_code(name);
    // These are about ib-preflight, and make no job fail.
    if (!code || code == Code::config_invalid || severity_of(*code) == Severity::note) return;
    findings.push_back({*code, fails ? Weight::error : Weight::warning, std::string(nodes)});
}

// What stands after the first `before`, up to `after` or the end.
std::string_view between(std::string_view text, std::string_view before, char after) {
    const std::size_t at = text.find(before);
    if (at == std::string_view::npos) return {};
    text.remove_prefix(at + before.size());
    return text.substr(0, text.find(after));
}

// "ib-preflight: n2: job refused: ... [device-denied]", or the line for syslog.
OwnFindings from_launch(std::string_view text) {
    OwnFindings findings;
    if (between(text, " outcome=", ' ') == "refused") {
        for (const std::string& name : split(between(text, " findings=", ' '), ',')) {
            const auto code = parse_code(name);
            add_finding(findings, name, code && severity_of(*code) < Severity::warning,
                        between(text, " node=", ' '));
        }
        return findings;
    }
    const std::size_t refusal = text.find(": job refused: ");
    const std::size_t verdict = std::min(refusal, text.find(": warning: "));
    if (verdict == std::string_view::npos) return findings;
    const std::string_view nodes = between(text.substr(0, verdict), ": ", ':');
    for (std::size_t at = verdict;
         findings.empty() && (at = text.find(" [", at + 1)) != std::string_view::npos;) {
        add_finding(findings, between(text.substr(at, 40), " [", ']'), verdict == refusal, nodes);
    }
    return findings;
}

}  // namespace

OwnFindings OwnReports::from_text(std::string_view line, std::size_t at) {
    const std::string_view text = line.substr(at);
    if (starts_with(text, "ib-preflight: ")) return from_launch(text);
    OwnFindings findings;
    if (starts_with(text, ": ")) {
        const std::string_view before = line.substr(0, at);
        node_ = host_at_start(before.substr(before.find_last_of(" :]") + 1));
        return findings;
    }
    // "failure [link-mtu] n[3-4]"
    std::string_view nodes = between(text, "] ", ' ');
    if (nodes.empty()) nodes = speaker_of(line, at);
    add_finding(findings, between(text, " [", ']'), !starts_with(text, "warning"),
                nodes.empty() ? node_ : nodes);
    return findings;
}

OwnFindings OwnReports::from_json(std::string_view line) {
    using nlohmann::json;
    const auto text_at = [](const json& object, const char* key) {
        const auto found = object.find(key);
        return found != object.end() && found->is_string() ? found->get<std::string>() : "";
    };
    const json report =
        json::parse(line.substr(std::min(line.find('{'), line.size())), nullptr, false);
    OwnFindings findings;
    const auto list = report.find("findings");
    if (list == report.end()) return findings;
    for (const json& finding : *list) {
        const std::string severity = text_at(finding, "severity");
        if (severity == "note") continue;
        const std::string nodes = text_at(finding, "nodes");
        add_finding(findings, text_at(finding, "code"), severity != "warning",
                    nodes.empty() ? text_at(report, "node") : nodes);
    }
    return findings;
}

}  // namespace ibp::explain
