// What a caller that may be root asks of a process that is not, as one line of keyed JSON.
#pragma once

#include "model/keyed_write.h"
#include "settings/plan.h"

namespace ibp {

// Whom a launch is for, as syslog has it.
struct JobName {
    std::string job, step, user, node;

    IBP_KEYS(job, step, user, node)
};

// How the job is spoken to.
struct Audience {
    std::string mode_option;     // how a user picks a mode: "--ib-preflight="
    std::string exclude_option;  // how a user keeps off nodes, if there is a way
    bool one_line = false;
    bool asked = false;  // by a user, through `run`, who is then told all

    IBP_KEYS(mode_option, exclude_option, one_line, asked)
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

    IBP_KEYS(plan.configuration.problems, plan.configuration.in_doubt, plan.mode, plan.picked,
             plan.checks, plan.complaint, limits, job, audience, in_job, inspection, time_left,
             notes_links)
};

// The settings are as an administrator would write them, since those words are kept for good.
// Nothing is left out for being false.
inline std::string write_form(Request request) {
    std::map<std::string, std::string> words;
    for (const Setting& setting : setting_table()) {
        words.emplace(setting.key, setting.show(request.plan.settings()));
    }
    std::string form = "{";
    const auto add = [&](auto key, auto& value) {
        keyed::append(keyed::append_key(form, key), value);
    };
    add("settings", words);
    request.visit_keys(add);
    keyed::close_list(form, '}');
    return form;
}

}  // namespace ibp
