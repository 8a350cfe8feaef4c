#pragma once

extern "C" {
#include <slurm/spank.h>
}

#include "jobs/exit_hook.h"
#include "os/identity.h"

namespace ibp {

// The job's environment, which is the user's word. In srun it is srun's own.
inline char** job_environment(spank_t spank) {
    if (spank_remote(spank) != 1) return environ;
    char** entries = nullptr;
    return spank_get_item(spank, S_JOB_ENV, &entries) == ESPANK_SUCCESS ? entries : nullptr;
}

// Empty if it is not set. spank_getenv would cut the value to the size of a buffer.
inline std::string job_variable(spank_t spank, const std::string& name) {
    return environment_value(name, job_environment(spank));
}

inline std::uint32_t job_number(spank_t spank, spank_item_t item) {
    std::uint32_t number = 0;
    return spank_get_item(spank, item, &number) == ESPANK_SUCCESS ? number : 0;
}

inline std::string job_id(spank_t spank) { return std::to_string(job_number(spank, S_JOB_ID)); }

// As in slurm.h, the same in every release.
inline constexpr std::uint32_t batch_step = 0xfffffffb;
inline constexpr std::uint32_t interactive_step = 0xfffffffa;

// S_JOB_NNODES counts one component of a heterogeneous step, and is not set for a batch step.
inline std::uint32_t nodes_in_step(spank_t spank) {
    if (job_number(spank, S_JOB_STEPID) >= interactive_step) return 1;
    const auto all = to_number<std::uint32_t>(job_variable(spank, "SLURM_STEP_NUM_NODES"));
    return std::max(job_number(spank, S_JOB_NNODES), all.value_or(0));
}

// The variables of a heterogeneous job are also inherited by the jobs that it submits.
inline int components_of_batch_job(spank_t spank) {
    if (job_variable(spank, "SLURM_JOB_ID_HET_GROUP_0") != job_id(spank)) return 1;
    return std::max(1, to_number<int>(job_variable(spank, "SLURM_HET_SIZE")).value_or(1));
}

// "12_3" for a task of an array, whose own id may stand for all of the array. Empty for a step
// whose refusal requeues nothing.
inline std::string job_to_requeue(spank_t spank) {
    if (job_number(spank, S_JOB_STEPID) != batch_step) {
        return keep_characters(job_variable(spank, job_name_variable).substr(0, 32), "_");
    }
    const std::uint32_t array = job_number(spank, S_JOB_ARRAY_ID);
    if (array == 0) return job_id(spank);
    return std::to_string(array) + "_" + std::to_string(job_number(spank, S_JOB_ARRAY_TASK_ID));
}

}  // namespace ibp
