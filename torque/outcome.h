// What the prologue makes of a check's reply, once it has no privilege.
//
// Torque neither counts a prologue's requeues nor keeps a job off a node, so the first node counts
// them in a file, and has a refused job wait once its tries are used.
#pragma once

#include "job.h"
#include "launch/launch.h"

namespace ibp {

struct Finding;

// What could let the job run, from the most hopeful on.
enum class Prospect { repair, other_nodes, none };

Prospect prospect_of(const Plan& plan, const std::vector<Finding>& findings);
// The last line of a refusal file, which is how a sister tells the first node.
std::string line_for(Prospect prospect);
Prospect prospect_in(const std::string& refusal);

// Whether the job would get `host` in every run. Both are short host names.
bool names_node(const TorqueJob& job, const std::string& this_host, const std::string& host);

// 0 once the earlier waits have come to a week.
int minutes_to_wait(int earlier_waits);

// How a job gets back into the queue.
struct Way {
    bool status_reaches_mom = false;
    bool interactive = false;
    std::string qalter;
};

// As the job's user, in a worker: leaves a file if this node refuses the job. On the first node it
// also answers on channel_fd with a line for each that a sister has left.
void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply);

// As the job's user, on the first node. `sisters` is the answer of pass_on_refusal. Gives the rest
// of a sentence about the job, which starts with "is requeued" only if this requeue has been
// counted.
std::string prepare_requeue(const TorqueJob& job, const Request& request,
                            const std::optional<Reply>& reply, const std::string& sisters,
                            const Way& way);

// Tells the job and syslog, and gives the prologue's exit status. `fate` is from prepare_requeue.
int conclude(const TorqueJob& job, const Request& request, const std::optional<Reply>& reply,
             bool refused_by_sister, const std::string& fate);

}  // namespace ibp
