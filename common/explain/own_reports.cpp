#include "explain/scanner.h"
#include "model/finding_json.h"

namespace ibp::explain {
namespace {

constexpr std::size_t max_open_reports = 64;
constexpr std::size_t max_open_bytes = 32 << 20;
constexpr std::uint64_t max_gap = 1000;  // lines of other ranks, between two of one report
constexpr std::size_t srun_piece = 1024;

void add_finding(Findings& findings, std::string_view name, bool fails, std::string_view nodes) {
    const auto code = parse_code(name);
    if (!code || !can_fail(*code)) return;
    findings.push_back(
        {*code, {}, "", {}, "", fails ? Severity::failure : Severity::warning, std::string(nodes)});
}

// "ib-preflight: n2: job refused: ... [device-denied]", or the line for syslog.
Findings from_launch(std::string_view text) {
    Findings findings;
    if (const auto outcome = between(text, " outcome=", ' ');
        one_of(outcome, {"refused", "failed"})) {
        for (const std::string& name : split(between(text, " findings=", ' '), ',')) {
            const auto code = parse_code(name);
            add_finding(
                findings, name,
                code && (severity_of(*code) < Severity::warning || code == Code::link_interrupted),
                between(text, " node=", ' '));
        }
        return findings;
    }
    const std::size_t refusal = text.find(": job refused: ");
    // What a node saw of a step that has failed is no mere warning.
    const std::size_t witness =
        std::min(text.find(" while this step ran"), text.find("after this step failed"));
    const std::size_t verdict = std::min({refusal, witness, text.find(": warning: ")});
    if (verdict == std::string_view::npos) return findings;
    const std::string_view nodes = between(text.substr(0, verdict), ": ", ':');
    for (std::size_t at = verdict;
         findings.empty() && (at = text.find(" [", at + 1)) != std::string_view::npos;) {
        add_finding(findings, between(text.substr(at, 40), " [", ']'),
                    verdict == refusal || witness != std::string_view::npos, nodes);
    }
    return findings;
}

// A label is the same on each line, and a time only has the same length.
bool has_prefix(std::string_view line, const std::string& prefix) {
    const auto agree = [&](char a, char b) {
        return a == b ||
               (is_digit(a) && is_digit(b) && std::count(prefix.begin(), prefix.end(), ':') >= 2);
    };
    return line.size() >= prefix.size() &&
           std::equal(prefix.begin(), prefix.end(), line.begin(), agree);
}

}  // namespace

Findings findings_in_text(std::string_view line, std::size_t at, std::string& node) {
    const std::string_view text = line.substr(at);
    if (starts_with(text, "ib-preflight: ")) return from_launch(text);
    if (starts_with(text, ": ")) {
        const std::string_view before = line.substr(0, at);
        node = host_at_start(before.substr(before.find_last_of(" :]") + 1));
        return {};
    }
    // "failure [link-mtu] n[3-4]"
    std::string_view nodes = between(text, "] ", ' ');
    if (nodes.empty()) nodes = speaker_of(line, at);
    Findings findings;
    add_finding(findings, between(text, " [", ']'), !starts_with(text, "warning"),
                nodes.empty() ? node : nodes);
    return findings;
}

std::optional<std::size_t> JsonReports::OpenReport::continues_at(const LinePart& line) const {
    if (line.place.position == last_position) return line.repeated;
    if (!has_prefix(line.text, prefix)) return std::nullopt;
    const std::string_view body = trim(line.text.substr(prefix.size()));
    const bool is_indented_json =
        starts_with(body, "\"") || body.find_first_not_of("{}[],") == std::string_view::npos;
    return was_cut_by_srun || is_indented_json ? std::optional(prefix.size()) : std::nullopt;
}

// Tells where the report's share of the line ends.
std::size_t JsonReports::OpenReport::extend(const LinePart& line, std::size_t at) {
    constexpr std::string_view findings_key = R"("findings":)";
    constexpr std::string_view code_key = R"("code":)";
    const std::string_view piece = line.text.substr(at, nesting.scan(line.text.substr(at)));
    const std::size_t searched = text.size() - std::min(text.size(), findings_key.size());
    text += piece;
    has_findings = has_findings || text.find(findings_key, searched) != std::string::npos;
    last_position = line.place.position;
    was_cut_by_srun = !prefix.empty() && line.text.size() == prefix.size() + srun_piece;
    for (std::size_t key = 0; (key = piece.find(code_key, key)) != std::string_view::npos; ++key) {
        const auto code = parse_code(between(piece.substr(key + code_key.size(), 40), "\"", '"'));
        if (code && quotes.count(*code) == 0) {
            quotes[*code] = quote_of(line.place, line.text, at + key);
        }
    }
    return at + piece.size();
}

void JsonReports::OpenReport::add_findings(const LinePart& line,
                                           std::vector<std::pair<Finding, Quote>>& found) const {
    if (!has_findings || nesting.deepest > JsonNesting::max_depth) return;
    try {
        for (Finding& finding : findings_in_report(keyed::Json::parse(text, nullptr, false))) {
            if (finding.severity == Severity::note || !can_fail(finding.code)) continue;
            const Quote quote = value_or(quotes, finding.code, quote_of(line.place, line.text, 0));
            found.emplace_back(std::move(finding), quote);
        }
    } catch (const keyed::Error&) {
        return;  // It is damaged, or is some other program's.
    }
}

std::size_t JsonReports::open_report(std::string_view line, std::size_t from) {
    std::size_t key = std::string_view::npos;
    // The first as we write it, as it is with sorted keys, and in a report of several nodes.
    for (const std::string_view first : {R"("schema":)", R"("adapters":)", R"("bad_reports":)"}) {
        key = std::min(key, line.substr(0, key).find(first, from));
    }
    if (key == std::string_view::npos) return key;
    const std::size_t last = line.substr(0, key).find_last_not_of(" \t");
    const bool follows_brace = last != std::string_view::npos && line[last] == '{';
    if (open_.size() == max_open_reports) open_.erase(open_.begin());
    open_.push_back({std::string(line.substr(0, follows_brace ? last : last + 1)), key});
    return key;
}

bool JsonReports::take(const LinePart& line, std::vector<std::pair<Finding, Quote>>& found) {
    const std::uint64_t position = line.place.position;
    if (!open_.empty() && position - open_[0].last_position > max_gap) open_.erase(open_.begin());
    // The latest comes first, since an earlier one under the same label was cut short.
    auto report = std::find_if(open_.rbegin(), open_.rend(), [&](const OpenReport& open) {
        return open.continues_at(line).has_value();
    });
    // A key may have been cut in two at the end of the part before.
    std::size_t at = line.repeated - std::min<std::size_t>(line.repeated, 13);
    if (report != open_.rend()) {
        at = report->continues_at(line).value_or(0);
        const bool another_starts =
            trim(line.text.substr(at)) == "{" && line.text.rfind('{') < report->column;
        if (another_starts) {
            open_.erase(std::next(report).base());
            return false;
        }
    }
    for (;; report = open_.rend()) {
        if (report == open_.rend()) {
            at = open_report(line.text, at);
            if (at == std::string_view::npos) return line_with_findings_ == position;
            report = open_.rbegin();
        }
        at = report->extend(line, at);
        if (report->has_findings) line_with_findings_ = position;
        if (report->nesting.depth > 0) break;
        report->add_findings(line, found);
        open_.erase(std::next(report).base());
    }
    std::size_t bytes = 0;
    for (const OpenReport& open : open_) bytes += open.text.size();
    if (bytes > max_open_bytes) open_.clear();
    return line_with_findings_ == position;
}

}  // namespace ibp::explain
