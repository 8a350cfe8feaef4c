// Starting the job step that checks all of a job's nodes. whole_job.h reads what it prints.
#pragma once

#include "jobs/request.h"

namespace ibp {

// A script may need all the steps that such a site allows.
bool steps_are_scarce(const JobRequest& job);

// Logs what the step finds, and gives the job's message and the findings that refuse it.
Answer check_all_nodes(const JobRequest& job);

// Tests the traffic of a job that has had a step fail, and gives the faults of its links. Nothing
// if the test came to no verdict.
std::optional<Findings> run_last_test(JobRequest job, Deadline deadline);

// Where the site drains, starts a step on each node whose link has failed. When that step ends,
// root retests the node, which the job holds meanwhile.
void ask_for_retests(const JobRequest& job, const Findings& findings, Deadline deadline);

}  // namespace ibp
