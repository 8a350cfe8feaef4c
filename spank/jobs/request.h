// What the plugin asks of the command once for a job, as the job's user.
#pragma once

#include "launch/answer/answer.h"

namespace ibp {

inline constexpr const char* whole_job_subcommand = "--internal-whole-job";
inline constexpr const char* refused_subcommand = "--internal-refused";
// The step that runs `fabric` gets its node's Request in this variable.
inline constexpr const char* request_variable = "IB_PREFLIGHT_REQUEST";

// Less than Slurm's default KillWait.
inline constexpr Milliseconds time_to_requeue(25'000);

struct JobRequest {
    Request launch;
    std::string slurm_conf = {};
    int components = 1;           // of a heterogeneous job
    std::string array_task = {};  // "12_3"
    std::string step = {};        // "12.4", if only its nodes are to be tested
    Findings findings = {};       // of a refused job, each with its nodes
};

template <class Visit>
void keys(JobRequest& job, Visit visit) {
    visit("launch", job.launch);
    visit("slurm_conf", job.slurm_conf);
    visit("components", job.components);
    visit("array_task", job.array_task);
    visit("step", job.step);
    visit("findings", job.findings);
}

}  // namespace ibp
