// What a launch says: to the job, and to syslog.
#pragma once

#include "launch/answer/answer.h"
#include "os/syslog.h"

namespace ibp {

// For the job's stderr; empty when all is well.
std::string job_message(const Request& request, const Findings& findings);

std::string outcome_of_launch(Mode mode, bool refused);
// One of our lines in syslog. `more` are the fields about limits and settings.
std::string syslog_line(const JobName& name, Mode mode, const std::string& outcome,
                        const Findings& findings, const Findings& would_refuse,
                        const Strings& more = {});

// Empty if nothing was raised, nothing was found and `strict` would refuse nothing.
LogEntry log_entry(const Request& request, const Answer& answer, bool refused);

}  // namespace ibp
