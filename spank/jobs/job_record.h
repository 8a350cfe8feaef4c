// A batch job as the controller has it, and what we keep in its comment.
#pragma once

#include <map>
#include <set>

#include "jobs/slurm.h"

namespace ibp {

using Nodes = std::set<std::string>;
Nodes nodes_in(const std::string& list);
std::string folded(const Nodes& nodes);
Nodes without(Nodes nodes, const Nodes& others);

// Whether the same call may work later, as when the controller is away or limits its rate.
bool is_passing_trouble(const ChildResult& result);
// `ask_slurm`, again and again while that is so.
ChildResult ask_patiently(const Strings& command, Deadline deadline);
using AskAboutJob = std::function<ChildResult(const Strings& command, Deadline deadline)>;

// A job, or one component of a heterogeneous job, as `scontrol show job` has it.
struct JobRecord {
    std::string id;
    std::map<std::string, std::string> fields = {};

    std::string operator[](const std::string& key) const;
    std::int64_t number(const std::string& key) const {
        return to_number((*this)[key]).value_or(0);
    }
};

// "their words | ib-preflight: port-down on n1; requeue 1 of 2; excluded n1"
struct JobComment {
    static JobComment parse(const std::string& text);
    std::string text() const;

    std::string own = {};  // the user's
    std::string causes = {};
    int moves = 0;
    int most_moves = 0;
    int waits = 0;
    std::string remark = {};
    Nodes excluded = {};  // by us
};

struct QueuedJob {
    std::vector<JobRecord> components;
    JobComment comment = {};
    std::string error = {};  // if it could not be looked up
};

std::optional<JobComment> comment_of(const std::string& id, const AskAboutJob& ask,
                                     Deadline deadline, std::string* complaint = nullptr);

QueuedJob look_up_job(const std::string& id, const AskAboutJob& ask, Deadline deadline);

}  // namespace ibp
