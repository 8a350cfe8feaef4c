#include "launch/verdict.h"

namespace ibp {
namespace {

constexpr std::size_t max_findings = 8;
constexpr std::size_t max_commands = 8;

Strings lines_of(const Finding& finding, const std::string& label, bool with_commands) {
    Strings lines{label + finding.message + " [" + name_of(finding.code) + "]"};
    if (!finding.cause.empty()) lines.push_back("  cause: " + finding.cause);
    lines.push_back("  fix (" + finding.remedy.who + "): " + finding.remedy.text);
    if (with_commands && finding.remedy.commands.size() <= max_commands) {
        for (const std::string& command : finding.remedy.commands) {
            lines.push_back("    " + command);
        }
    }
    return lines;
}

Findings findings_to_tell(const Report& report) {
    const Mode mode = report.plan.mode;
    const bool asked = report.facts.asked;
    const Severity least = report.plan.strict() || asked ? Severity::warning : Severity::unknown;
    Findings told;
    for (const Finding& finding : report.findings()) {
        if ((report.plan.raises() || asked) && finding.severity <= least) told.push_back(finding);
    }
    std::stable_partition(told.begin(), told.end(), [&](const Finding& finding) {
        return report.refuses_for(finding, mode);
    });
    return told;
}

std::string field(const std::string& key, const std::string& value, std::size_t most = 128) {
    return key + "=" + (value.empty() ? "-" : keep_characters(value.substr(0, most), "._-@[],:"));
}

// Those of the findings above a note, in this mode or under `strict`.
Strings subjects_of(const Report& report) {
    Strings subjects;
    for (const Findings* findings : {&report.under_strict, &report.findings()}) {
        for (const Finding& finding : *findings) {
            for (const std::string& name : finding.subject.names) {
                if (finding.severity <= Severity::warning && !contains(subjects, name)) {
                    subjects.push_back(name);
                }
            }
        }
    }
    return subjects;
}

std::string origin_word(const Origin& origin) {
    if (origin.kind != Origin::daemon) return words_for(origin.kind).at(origin.kind);
    return origin.service.empty() ? origin.program : origin.service;
}

}  // namespace

std::string way_on(const Settings& settings, const Audience& audience, bool fix_refuses_too) {
    Strings ways;
    if (!audience.avoid_node.empty()) ways.push_back(audience.avoid_node);
    for (const Mode mode : {Mode::fix, Mode::off, Mode::observe}) {
        if (!contains(settings.user_modes, mode) || (mode == Mode::fix && fix_refuses_too)) {
            continue;
        }
        ways.push_back(audience.mode_option + name_of(mode));
        break;
    }
    return "  to go on: " +
           (ways.empty() ? "ask your administrator" : "try again with " + join(ways, ", or with "));
}

bool other_nodes_may_lack(Code code) {
    return code != Code::fabric_split && !starts_with(name_of(code), "env-");
}

std::string job_message(const Report& report, const Audience& audience) {
    const std::string from = "ib-preflight: " + printable(audience.node) + ": ";
    const Findings told = findings_to_tell(report);
    const std::size_t shown = std::min(told.size(), audience.one_line ? 1 : max_findings);
    Strings lines;
    for (std::size_t i = 0; i < shown; ++i) {
        const bool refuses = report.refused() && report.refuses_for(told[i], report.plan.mode);
        for (const std::string& line : lines_of(
                 told[i], from + (refuses ? "job refused: " : "warning: "), !audience.one_line)) {
            lines.push_back(line);
        }
    }
    if (shown < told.size()) {
        lines.push_back("  also: " +
                        codes_of({told.begin() + static_cast<std::ptrdiff_t>(shown), told.end()},
                                 Severity::warning));
    }
    if (report.refused()) {
        const bool node_is_at_fault = any(told, [&](const Finding& finding) {
            return report.refuses_for(finding, report.plan.mode) &&
                   other_nodes_may_lack(finding.code);
        });
        lines.push_back(
            way_on(report.plan.settings(),
                   {"", audience.mode_option, node_is_at_fault ? audience.avoid_node : ""},
                   report.would_refuse(Mode::fix)));
    }
    if (!report.plan.complaint.empty()) {
        lines.push_back(from + "warning: " + report.plan.complaint + "; using " +
                        name_of(report.plan.mode) + " [config-invalid]");
    }

    if (lines.empty()) return "";
    if (!audience.one_line) return join(lines, "\n") + "\n";
    for (std::string& line : lines) line = std::string(trim(line));
    return join(lines, "; ") + "\n";
}

std::string codes_of(const Findings& findings, Severity least) {
    Strings codes;
    for (const Finding& finding : findings) {
        if (finding.severity <= least && !contains(codes, name_of(finding.code))) {
            codes.push_back(name_of(finding.code));
        }
    }
    return join(codes, ",");
}

std::string launch_fields(const JobName& name, Mode mode, bool refused, const Strings& codes) {
    const char* outcome = mode == Mode::off       ? "off"
                          : mode == Mode::observe ? "observed"
                                                  : "started";
    return join({field("job", name.job), field("step", name.step), field("user", name.user),
                 field("mode", name_of(mode)), field("outcome", refused ? "refused" : outcome),
                 field("findings", join(codes, ","), SIZE_MAX)},
                " ");
}

std::string strict_fields(const JobName& name, const Strings& subjects, const std::string& codes) {
    std::string first_subjects;
    for (const std::string& subject : subjects) {
        if (first_subjects.size() + subject.size() > 160) break;
        first_subjects += (first_subjects.empty() ? "" : ",") + subject;
    }
    return join({field("node", name.node, SIZE_MAX), field("subjects", first_subjects, SIZE_MAX),
                 field("would_refuse", codes, SIZE_MAX)},
                " ");
}

std::string syslog_line(const Report& report, const JobName& name, bool refused) {
    const Limits limits = report.facts.limits.value_or(Limits());
    Strings codes = nonempty_pieces(codes_of(report.findings(), Severity::warning), ',');
    if (!report.plan.complaint.empty() && !contains(codes, "config-invalid")) {
        codes.emplace_back("config-invalid");
    }
    const Plan& plan = report.plan;
    const std::string would_refuse =
        plan.held_back_by_typo() ? "" : codes_of(report.under_strict, Severity::unknown);
    const bool raised = limits.raised() || !limits.also_raised.empty();
    const bool opted_out = plan.picked && plan.mode == Mode::off;
    if (codes.empty() && would_refuse.empty() && !refused && !raised && !opted_out) return "";
    if (has(report.findings(), Code::memlock_raised)) codes.emplace_back("memlock-raised");

    Strings fields{launch_fields(name, plan.mode, refused, codes)};
    if (report.facts.limits) fields.push_back(field("memlock", canonical_size(limits.memlock)));
    if (limits.raised()) fields.push_back(field("memlock_was", canonical_size(limits.before)));
    if (limits.raised() || has(report.findings(), Code::memlock_low)) {
        fields.push_back(field("origin", origin_word(limits.origin)));
    }
    fields.insert(fields.end(), limits.also_raised.begin(), limits.also_raised.end());
    const std::vector<Problem>& problems = report.plan.configuration.problems;
    if (has(report.findings(), Code::config_invalid)) {
        fields.push_back("config=" + keep_characters(problems.at(0).where.substr(0, 256), "._-/:"));
    }
    fields.push_back(strict_fields(name, subjects_of(report), would_refuse));
    return join(fields, " ");
}

LogEntry log_entry(const Report& report, const JobName& name, bool refused) {
    return {syslog_line(report, name, refused),
            refused || !codes_of(report.findings(), Severity::warning).empty()};
}

void log_launch(const Report& report, const JobName& name, bool refused) {
    send_to_syslog(log_entry(report, name, refused));
}

}  // namespace ibp
