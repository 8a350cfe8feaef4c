#pragma once

// The check of all of a job's nodes before it starts: `fabric`, as a job step, on the plugin's
// word.

#include <optional>

#include "launch/handover.h"

namespace ibp {

// A finding of the step's report, with the nodes that it is about.
struct JobFinding {
    Code code;
    Severity severity;
    Strings nodes;
    Strings subjects;
    std::string message;
    std::string remedy;  // "administrator: ..."
};

// Nothing unless `output` has a report of `fabric` in JSON among its lines.
std::optional<std::vector<JobFinding>> read_job_findings(const std::string& output);

LaunchAnswer whole_job_answer(const std::vector<JobFinding>& findings,
                              const LaunchRequest& request);
std::vector<LogEntry> whole_job_log(const std::vector<JobFinding>& findings,
                                    const LaunchRequest& request);

}  // namespace ibp
