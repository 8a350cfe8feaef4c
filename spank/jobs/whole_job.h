// The check of all of a job's nodes before it starts: `fabric`, as a job step, on the plugin's
// word.
#pragma once

#include "launch/answer/messages.h"
#include "os/child.h"

namespace ibp {

struct StepReports {
    Findings findings;  // without the notes, and each with its nodes
    Strings silent;
    bool any_came = false;
};

// From the output of `srun --label`. Of `nodes`, those that gave no report are silent.
StepReports reports_in(const std::string& output, const Strings& nodes);

// Adds a finding for what the step left unchecked, if it left anything.
void add_silence(StepReports& reports, const ChildResult& step);

// What the job is told, and the findings that refuse it.
Answer whole_job_answer(const Findings& findings, const Request& request);

// `outcome` is for a test that is no part of a launch.
std::vector<LogEntry> whole_job_log(const Findings& findings, const Request& request,
                                    const std::string& outcome = "");

inline void send_to_syslog(const std::vector<LogEntry>& entries) {
    for (const LogEntry& entry : entries) send_to_syslog(entry);
}

}  // namespace ibp
