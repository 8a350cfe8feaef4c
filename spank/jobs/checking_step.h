// Starting the job step that checks all of a job's nodes. whole_job.h reads what it prints.
#pragma once

#include "jobs/request.h"

namespace ibp {

// Logs what the step finds, and gives the job's message and the findings that refuse it.
Answer check_all_nodes(const JobRequest& job);

}  // namespace ibp
