#include "launch/answer/messages.h"

namespace ibp {
namespace {

constexpr std::size_t max_told = 8;
constexpr std::size_t max_commands = 8;

std::string told(const Request& request, Finding finding) {
    const std::string nodes =
        finding.nodes.empty() && finding.blames_nodes ? request.job.node : finding.nodes;
    if (request.audience.one_line || finding.remedy.commands.size() > max_commands) {
        finding.remedy.commands.clear();
    }
    return "ib-preflight: " + (nodes.empty() ? "" : printable(nodes) + ": ") +
           (refuses(request.plan, finding) ? "job refused: " : "warning: ") + finding.message +
           " [" + finding.code_name() + "]\n" +
           details_of(finding, "    ", [](const std::string& text) { return "  " + text + "\n"; });
}

std::string way_on(const Request& request, const Findings& findings) {
    Strings blamed;
    bool fix_refuses = false;
    for (const Finding& finding : findings) {
        fix_refuses = fix_refuses || refuses(Mode::fix, finding);
        if (refuses(request.plan, finding) && finding.blames_nodes &&
            other_nodes_may_lack(finding)) {
            add_once(blamed, finding.nodes.empty() ? printable(request.job.node) : finding.nodes);
        }
    }
    const Audience& audience = request.audience;
    Strings ways;
    if (!blamed.empty() && !audience.exclude_option.empty()) {
        ways.push_back(audience.exclude_option + shell_word(join(blamed, ",")));
    }
    for (const Mode mode : {Mode::fix, Mode::off, Mode::observe}) {
        const bool allowed = contains(request.plan.settings().user_modes, mode);
        if (!allowed || (mode == Mode::fix && fix_refuses)) continue;
        ways.push_back(audience.mode_option + name_of(mode));
        break;
    }
    if (ways.empty()) return "  to go on: ask your administrator\n";
    return "  to go on: try again with " + join(ways, ", or with ") + "\n";
}

std::string field(const std::string& key, const std::string& value, std::size_t max = 128) {
    return key + "=" + (value.empty() ? "-" : keep_characters(value.substr(0, max), "._-@[],:"));
}

std::string origin_word(const Origin& origin) {
    if (origin.kind != Origin::daemon) return name_of(origin.kind);
    return origin.service.empty() ? origin.program : origin.service;
}

}  // namespace

std::string job_message(const Request& request, const Findings& findings) {
    const Plan& plan = request.plan;
    const Audience& audience = request.audience;
    const Severity least = plan.strict() || audience.asked ? Severity::warning : Severity::unknown;
    Findings shown = filtered(findings, [&](const Finding& finding) {
        return (plan.raises() || audience.asked) && finding.severity <= least;
    });
    std::stable_partition(shown.begin(), shown.end(),
                          [&](const Finding& finding) { return refuses(plan.mode, finding); });

    const std::size_t in_full = std::min(shown.size(), audience.one_line ? 1 : max_told);
    const Findings rest(shown.begin() + static_cast<std::ptrdiff_t>(in_full), shown.end());
    std::string text;
    for (std::size_t i = 0; i < in_full; ++i) text += told(request, shown[i]);
    if (!rest.empty()) text += "  also: " + codes_of(rest, Severity::warning) + "\n";
    if (is_refused(plan, shown)) text += way_on(request, shown);
    if (!plan.complaint.empty()) {
        text += told(request,
                     {Code::config_invalid, {}, plan.complaint + "; using " + name_of(plan.mode)});
    }
    return audience.one_line && !text.empty() ? join(nonempty_pieces(text, '\n'), "; ") + "\n"
                                              : text;
}

std::string outcome_of_launch(Mode mode, bool refused) {
    if (refused) return "refused";
    if (mode == Mode::off) return "off";
    return mode == Mode::observe ? "observed" : "started";
}

std::string syslog_line(const JobName& name, Mode mode, const std::string& outcome,
                        const Findings& findings, const Findings& would_refuse,
                        const Strings& more) {
    Strings subjects;
    for (const Findings* list : {&would_refuse, &findings}) {
        for (const Finding& finding : *list) {
            for (const std::string& subject : finding.subject.names) {
                if (join(subjects, ",").size() + subject.size() <= 160) add_once(subjects, subject);
            }
        }
    }
    Strings fields{
        field("job", name.job),    field("step", name.step),
        field("user", name.user),  field("mode", name_of(mode)),
        field("outcome", outcome), field("findings", codes_of(findings, Severity::note), SIZE_MAX)};
    extend(fields, more);
    extend(fields,
           {field("node", name.node, SIZE_MAX), field("subjects", join(subjects, ","), SIZE_MAX),
            field("would_refuse", codes_of(would_refuse, Severity::note), SIZE_MAX)});
    return join(fields, " ");
}

LogEntry log_entry(const Request& request, const Answer& answer, bool refused) {
    const Plan& plan = request.plan;
    const Limits& limits = request.limits;
    Findings findings = answer.findings;
    if (!plan.complaint.empty()) findings.push_back({Code::config_invalid});
    const Findings would_refuse = filtered(answer.under_strict, [&](const Finding& finding) {
        return !plan.held_back_by_typo() && refuses(Mode::strict, finding);
    });
    const bool raised = limits.raised() || !limits.also_raised.empty();
    const bool opted_out = plan.picked && plan.mode == Mode::off;
    if (findings.empty() && would_refuse.empty() && !refused && !raised && !opted_out) return {};
    if (limits.raised() && !plan.settings().ignores(Code::memlock_raised)) {
        findings.push_back({Code::memlock_raised});
    }

    Strings more;
    if (plan.mode != Mode::off) more.push_back(field("memlock", canonical_size(limits.memlock)));
    if (limits.raised()) more.push_back(field("memlock_was", canonical_size(limits.before)));
    if (limits.raised() || has(findings, Code::memlock_low)) {
        more.push_back(field("origin", origin_word(limits.origin)));
    }
    extend(more, limits.also_raised);
    const std::vector<Problem>& problems = plan.configuration.problems;
    if (has(answer.findings, Code::config_invalid) && !problems.empty()) {
        more.push_back("config=" + keep_characters(problems[0].where.substr(0, 256), "._-/:"));
    }
    const std::string outcome = outcome_of_launch(plan.mode, refused);
    return {syslog_line(request.job, plan.mode, outcome, findings, would_refuse, more),
            refused || !answer.findings.empty()};
}

}  // namespace ibp
