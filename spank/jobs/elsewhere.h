// Whether a job could run without some nodes. In doubt it could not: a job that waits runs once the
// node is drained or repaired, and one that excludes too much may never run.
#pragma once

#include "jobs/job_record.h"

namespace ibp {

struct Elsewhere {
    bool can_move = false;
    Nodes out_of_service = {};
    // Where --nodelist is a pool to choose from, the rest. Slurm keeps them among the excluded
    // nodes, out of sight, and forgets them when those are changed.
    Nodes outside_pool = {};
};

// `ran` is the record of the run that was refused, and `queued` the latest. Only that of a pending
// job has all of its partitions and its least size.
Elsewhere look_elsewhere(const Nodes& excluded, const JobRecord& ran, const JobRecord& queued,
                         const AskAboutJob& ask, Deadline deadline);

// Whether its --nodelist names more nodes than it takes.
bool has_pool(const JobRecord& ran);

}  // namespace ibp
