// What a caller that may be root asks of a process that is not, and what it gets back. Each is one
// line of keyed JSON.
#pragma once

#include "model/finding_json.h"
#include "model/pci.h"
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
    std::string history = {};
    PciConfig pci = {};
};

struct Request {
    Plan plan;
    Limits limits;
    JobName job;
    Audience audience = {};
    bool in_job = false;  // the process that is asked has the job's variables and working folder
    std::optional<Inspection> inspection = {};
    Milliseconds time_left = plan.settings().timeout;
};

// Notes are left out.
struct Answer {
    Findings findings;
    Findings under_strict = {};   // what the same launch would have found in that mode
    std::string text = {};        // what was asked for in words
    std::string user_error = {};  // why the user could not be become
};

keyed::Json write_form(const Request& request);
void read_form(const keyed::Json& json, Request& request);
keyed::Json write_form(const Answer& answer);
void read_form(const keyed::Json& json, Answer& answer);

}  // namespace ibp
