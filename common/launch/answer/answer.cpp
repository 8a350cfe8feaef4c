#include "launch/answer/answer.h"

#include "settings/findings.h"

namespace ibp {

namespace {

// So that no other JSON passes for an answer without findings.
constexpr std::string_view answer_start = R"({"answer":true,)";

Finding why_unanswered(const Reply& reply, Milliseconds time_allowed) {
    const Subject probe{Subject::whole_probe, {"probe"}};
    if (!reply.user_error) {
        const ChildResult& result = reply.result;
        const std::string cause = result.ok() ? "its answer cannot be read" : result.failure;
        return unfinished_probe(probe, "starting", result.timed_out ? "" : cause, time_allowed);
    }
    Finding finding =
        unfinished_probe(probe, "looking up the user", *reply.user_error, time_allowed);
    finding.remedy.text =
        "see that `id` knows the user on this node; for `health` it is the setting health_user";
    return finding;
}

}  // namespace

std::string write_answer(const Answer& answer) { return answer.text + keyed::write(answer); }

std::optional<Answer> read_answer(const std::string& output) {
    const std::string_view lines(output.data(), output.find_last_not_of('\n') + 1);
    const std::size_t last = lines.rfind('\n') + 1;
    if (!starts_with(lines.substr(last), answer_start)) return std::nullopt;
    auto answer = keyed::parse<Answer>(lines.substr(last));
    if (answer) answer->text = printable_lines(lines.substr(0, last));
    return answer;
}

Answer answer_in(const std::optional<Reply>& reply, const Request& request) {
    const Plan& plan = request.plan;
    if (!reply && plan.mode == Mode::off) return {};
    Findings findings;
    if (reply) {
        if (const auto answer = read_answer(reply->result.output)) return *answer;
        findings.push_back(why_unanswered(*reply, plan.settings().timeout));
    }
    add_invalid_settings(findings, plan.configuration);
    apply_site_choices(findings, plan.settings());
    return {findings, findings};
}

void read_form(const keyed::Json& json, Request& request) {
    request.visit_keys([&](auto key, auto& member) { keyed::read_key(json, key, member); });
    std::map<std::string, std::string> words;
    keyed::read_key(json, "settings", words);
    keyed::require(!words.empty(), " has no settings");
    for (const auto& [key, value] : words) {
        const Setting* setting = find_setting(key);
        keyed::require(
            setting == nullptr || setting->parse(request.plan.configuration.settings, value),
            " has a setting that this release cannot read");
    }
}

}  // namespace ibp
