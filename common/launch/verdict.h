#pragma once

// What a launch says: to the job's stderr, and to syslog.

#include <string>

#include "os/syslog.h"
#include "report/report.h"

namespace ibp {

struct Audience {
    std::string node;
    std::string mode_option;  // how a user picks a mode: "--ib-preflight="
    std::string avoid_node;   // how a user keeps off this node, if there is a way
    bool one_line = false;
};

// Empty when all is well.
std::string job_message(const Report& report, const Audience& audience);

// The last line of a refusal.
std::string way_on(const Settings& settings, const Audience& audience, bool fix_refuses_too);

// False for a fault that the job would bring along, or for which no node is to blame.
bool other_nodes_may_lack(Code code);

struct JobName {
    std::string job;
    std::string step;
    std::string user;
    std::string node = {};
};

// How each of our lines in syslog starts, and how it ends.
std::string launch_fields(const JobName& name, Mode mode, bool refused, const Strings& codes);
std::string strict_fields(const JobName& name, const Strings& subjects, const std::string& codes);

// Empty if nothing was raised, nothing is above a note and `strict` would refuse nothing.
std::string syslog_line(const Report& report, const JobName& name, bool refused);
LogEntry log_entry(const Report& report, const JobName& name, bool refused);
void log_launch(const Report& report, const JobName& name, bool refused);

// "device-denied,port-down", each once, down to the given severity.
std::string codes_of(const Findings& findings, Severity least);

}  // namespace ibp
