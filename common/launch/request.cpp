#include "launch/request.h"

namespace ibp {

template <class Visit>
void keys(Problem& problem, Visit visit) {
    visit("where", problem.where);
    visit("what", problem.what);
}

template <class Visit>
void keys(Inspection& inspection, Visit visit) {
    visit("subcommand", inspection.subcommand);
    visit("format", inspection.format);
    visit("host", inspection.host);
    visit("colour", inspection.colour);
    visit("as_strict", inspection.as_strict);
    visit("container", inspection.container);
    visit("upkeep", inspection.upkeep);
    visit("slurm_conf", inspection.slurm_conf);
    visit("history", inspection.history);
    visit("pci", inspection.pci);
}

namespace {

template <class AnyRequest, class Visit>
void visit_request(AnyRequest& request, Visit visit) {
    visit("problems", request.plan.configuration.problems);
    visit("in_doubt", request.plan.configuration.in_doubt);
    visit("mode", request.plan.mode);
    visit("picked", request.plan.picked);
    visit("checks", request.plan.checks);
    visit("complaint", request.plan.complaint);
    visit("limits", request.limits);
    visit("job", request.job.job);
    visit("step", request.job.step);
    visit("user", request.job.user);
    visit("node", request.job.node);
    visit("mode_option", request.audience.mode_option);
    visit("exclude_option", request.audience.exclude_option);
    visit("one_line", request.audience.one_line);
    visit("asked", request.audience.asked);
    visit("in_job", request.in_job);
    visit("inspection", request.inspection);
    visit("time_left", request.time_left);
}

}  // namespace

// The settings are as an administrator would write them, since those words are kept for good.
keyed::Json write_form(const Request& request) {
    keyed::Json json;
    visit_request(request,
                  [&](const char* key, const auto& member) { json[key] = keyed::write(member); });
    for (const Setting& setting : setting_table()) {
        json["settings"][std::string(setting.key)] = setting.show(request.plan.settings());
    }
    return json;
}

void read_form(const keyed::Json& json, Request& request) {
    visit_request(request,
                  [&](const char* key, auto& member) { keyed::read_key(json, key, member); });
    std::map<std::string, std::string> words;
    keyed::read_key(json, "settings", words);
    keyed::require(!words.empty(), " has no settings");
    for (const Setting& setting : setting_table()) {
        const auto word = words.find(std::string(setting.key));
        keyed::require(
            word == words.end() || setting.parse(request.plan.configuration.settings, word->second),
            " has a setting that this release cannot read");
    }
}

keyed::Json write_form(const Answer& answer) {
    return {{"findings", keyed::write(answer.findings)},
            {"under_strict", keyed::write(answer.under_strict)},
            {"text", answer.text}};
}

void read_form(const keyed::Json& json, Answer& answer) {
    keyed::require(json.contains("findings") && json.contains("text") && json["text"].is_string(),
                   " is no answer");
    keyed::read_key(json, "findings", answer.findings);
    keyed::read_key(json, "under_strict", answer.under_strict);
    answer.text = printable_lines(json["text"].get_ref<const std::string&>());
}

}  // namespace ibp
