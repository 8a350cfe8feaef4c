// The check of all of a job's nodes before it starts: `fabric`, as a job step, on the plugin's
// word.
#pragma once

#include "launch/answer/messages.h"
#include "os/child.h"

namespace ibp {

// Those of the report in its output, without the notes; or else one that says why it gave none.
Findings findings_of_step(const ChildResult& step);

// What the job is told, and the findings that refuse it.
Answer whole_job_answer(const Findings& findings, const Request& request);

std::vector<LogEntry> whole_job_log(const Findings& findings, const Request& request);

}  // namespace ibp
