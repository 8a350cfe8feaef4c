// What root does once a step has ended whose launch found a fault of its node. The job's word
// decides only whether root looks, and never what it finds.
#pragma once

#include "os/deadline.h"
#include "settings/load.h"

namespace ibp {

// The command's operands are: when the step began, the job's uid, the job as scontrol knows
// it or else "", and the words of the plugin's line.
inline constexpr const char* step_ended_subcommand = "--internal-step-ended";
// The step that checks a batch job's nodes has that name of the job in this variable.
inline constexpr const char* job_name_variable = "IB_PREFLIGHT_JOB";

// The job holds its node meanwhile, and Slurm's default UnkillableStepTimeout is 60 s.
inline constexpr Milliseconds time_for_exit_hook(43'000);

inline Milliseconds time_of_day() {
    return std::chrono::duration_cast<Milliseconds>(
        std::chrono::system_clock::now().time_since_epoch());
}

enum class NodeFate : char { out_of_service = 'o', fit = 'f', left = 'l', left_while_busy = 'b' };

// Checks this node, and drains it if it is broken. Steps that end together share one check.
NodeFate check_and_drain(const Configuration& configuration, const std::string& node,
                         Milliseconds step_began, Deadline deadline);

// As the job's user, after the above: see `lift_exclusion`.
void let_job_return(const std::string& job, const std::string& node, bool found_fit,
                    Deadline deadline);

}  // namespace ibp
