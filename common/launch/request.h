// What a caller that may be root asks of a process that is not, as one line of keyed JSON.
#pragma once

#include "model/keyed_write.h"
#include "settings/plan.h"

namespace ibp {

// Whom a launch is for, as syslog has it.
struct JobName {
    std::string job, step, user, node;
};

// How the job is spoken to.
struct Audience {
    std::string mode_option;     // how a user picks a mode: "--ib-preflight="
    std::string exclude_option;  // how a user keeps off nodes, if there is a way
    bool one_line = false;
    bool asked = false;  // by a user, through `run`, who is then told all
};

// A report for an administrator, in place of a launch.
struct Inspection {
    std::string subcommand, format, host;
    bool colour = false;
    bool as_strict = false;
    bool container = false;
    bool upkeep = false;  // also the links' history, and whether the plugin is in use
    std::string slurm_conf = {};
    std::string history = {}, pci = {};  // as JSON
    bool without_last_retest = false;
    IBP_KEYS(subcommand, format, host, colour, as_strict, container, upkeep, slurm_conf, history,
             pci, without_last_retest)
};

struct Request {
    Plan plan;
    Limits limits;
    JobName job;
    Audience audience = {};
    bool in_job = false;  // the process that is asked has the job's variables and working folder
    std::optional<Inspection> inspection = {};
    Milliseconds time_left = plan.settings().timeout;
    bool notes_links = false;  // the answer is to say how the ports' counters stand
};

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
    visit("notes_links", request.notes_links);
}

// The settings are as an administrator would write them, since those words are kept for good.
inline std::string write_form(const Request& request) {
    std::map<std::string, std::string> words;
    for (const Setting& setting : setting_table()) {
        words.emplace(setting.key, setting.show(request.plan.settings()));
    }
    std::string form = "{\"settings\":" + keyed::write(words);
    visit_request(request, [&](const std::string& key, const auto& member) {
        form += ",\"" + key + "\":" + keyed::write(member);
    });
    return form + "}";
}

}  // namespace ibp
