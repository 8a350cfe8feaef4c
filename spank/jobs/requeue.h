#pragma once

// What becomes of a batch job that was refused before its script started.

#include <functional>

#include "jobs/request.h"
#include "jobs/slurm.h"

namespace ibp {

using AskAboutJob = std::function<ChildResult(const Strings& command)>;

// Gives the job a comment, and requeues it without the broken nodes if the site asks for that and
// it can help. Tells what it did, as the rest of a sentence that starts with the job; that is
// empty if the site requeues no job.
std::string requeue_refused_job(const JobRequest& job, const AskAboutJob& ask);

}  // namespace ibp
