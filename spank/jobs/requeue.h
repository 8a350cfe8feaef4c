// What becomes of a batch job that was refused before its script started.
#pragma once

#include "jobs/job_record.h"
#include "jobs/request.h"

namespace ibp {

// Gives the job a comment, and requeues it: without the broken nodes if it can do without them, and
// otherwise to wait for a repair. Tells what it did, as the rest of a sentence that starts with the
// job; that is empty if the site requeues no job.
std::string requeue_refused_job(const JobRequest& job, const AskAboutJob& ask);

// Lets the job have a node again that we excluded, once root has drained it or `found_fit`. The
// requeue may be under way on another node, so this waits for it.
void lift_exclusion(const std::string& id, const std::string& node, bool found_fit,
                    const AskAboutJob& ask, Deadline deadline);

}  // namespace ibp
