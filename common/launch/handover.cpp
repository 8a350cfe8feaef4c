#include "launch/handover.h"

#include "model/facts_keys.h"

namespace ibp {

template <class Visit>
void keys(Problem& problem, Visit visit) {
    visit("where", problem.where);
    visit("what", problem.what);
}

template <class Visit>
void keys(Audience& audience, Visit visit) {
    visit("node", audience.node);
    visit("mode_option", audience.mode_option);
    visit("avoid_node", audience.avoid_node);
    visit("one_line", audience.one_line);
}

template <class Visit>
void keys(JobName& name, Visit visit) {
    visit("job", name.job);
    visit("step", name.step);
    visit("user", name.user);
    visit("node", name.node);
}

template <class Visit>
void keys(SlurmJob& job, Visit visit) {
    visit("configuration", job.configuration);
    visit("array_task", job.array_task);
    visit("components", job.components);
    visit("step", job.step);
}

template <class Visit>
void keys(Cause& cause, Visit visit) {
    visit("code", cause.code);
    visit("nodes", cause.nodes);
}

namespace {

// With the settings as an administrator would write them, since those words are kept for good.
struct RequestForm {
    LaunchRequest request;
    std::map<std::string, std::string> settings = {};
};

template <class Visit>
void keys(RequestForm& form, Visit visit) {
    Plan& plan = form.request.plan;
    visit("settings", form.settings);
    visit("problems", plan.configuration.problems);
    visit("mode", plan.mode);
    visit("picked", plan.picked);
    visit("complaint", plan.complaint);
    visit("limits", form.request.limits);
    visit("audience", form.request.audience);
    visit("job", form.request.job);
    visit("slurm", form.request.slurm);
    visit("causes", form.request.causes);
}

// With the message in lines, each of which is printable.
struct AnswerForm {
    bool refused = false;
    Strings lines;
    LogEntry log;
    std::vector<Cause> causes;
};

template <class Visit>
void keys(AnswerForm& form, Visit visit) {
    visit("refused", form.refused);
    visit("message", form.lines);
    visit("syslog", form.log.line);
    visit("syslog_warning", form.log.warning);
    visit("causes", form.causes);
}

}  // namespace

LaunchAnswer answer_for(const Report& report, const LaunchRequest& request) {
    LaunchAnswer answer{report.refused(), job_message(report, request.audience),
                        log_entry(report, request.job, report.refused())};
    for (const Finding& finding : report.findings()) {
        if (answer.refused && report.refuses_for(finding, report.plan.mode)) {
            answer.causes.push_back({name_of(finding.code), request.audience.node});
        }
    }
    return answer;
}

std::string write_launch_request(const LaunchRequest& request) {
    RequestForm form{request};
    for (const Setting& setting : setting_table()) {
        form.settings[std::string(setting.key)] = setting.show(request.plan.settings());
    }
    return keyed::write(form).dump();
}

std::optional<LaunchRequest> read_launch_request(std::string_view text) {
    auto form = keyed::parse<RequestForm>(text);
    if (!form) return std::nullopt;
    for (const Setting& setting : setting_table()) {
        const auto value = form->settings.find(std::string(setting.key));
        if (value != form->settings.end() &&
            !setting.parse(form->request.plan.configuration.settings, value->second)) {
            return std::nullopt;
        }
    }
    return form->request;
}

std::string write_launch_answer(const LaunchAnswer& answer) {
    return keyed::write(
               AnswerForm{answer.refused, split(answer.message, '\n'), answer.log, answer.causes})
        .dump();
}

std::optional<LaunchAnswer> read_launch_answer(std::string_view text) {
    const auto form = keyed::parse<AnswerForm>(text);
    if (!form) return std::nullopt;
    return LaunchAnswer{form->refused, join(form->lines, "\n"), form->log, form->causes};
}

}  // namespace ibp
