// What the plugin asks of the command once for a job, as the job's user.
#pragma once

#include "launch/answer/answer.h"

namespace ibp {

inline constexpr const char* whole_job_subcommand = "--internal-whole-job";
inline constexpr const char* refused_subcommand = "--internal-refused";
// The step that runs `fabric` gets its node's Request in this variable.
inline constexpr const char* request_variable = "IB_PREFLIGHT_REQUEST";
// The step that checks a batch job's nodes leaves out this one, which the batch step has checked.
inline constexpr const char* checked_node_variable = "IB_PREFLIGHT_CHECKED";

// That step is tried again for this long while the controller is away or a prolog may be running.
inline constexpr Milliseconds time_for_a_late_step(300'000);
inline constexpr Milliseconds time_to_name_nodes(10'000);
inline constexpr Milliseconds time_for_an_absent_controller(600'000);
// From the requeue on. It is less than Slurm's default KillWait.
inline constexpr Milliseconds time_to_requeue(25'000);

struct JobRequest {
    Request launch;
    std::string slurm_conf = {};
    int components = 1;          // of a heterogeneous job
    std::string batch_job = {};  // as scontrol knows it: "12", or "12_3" in an array
    std::string step = {};       // "12.4", if only its nodes are to be tested
    Findings findings = {};      // so far, each with its nodes
    IBP_KEYS(launch, slurm_conf, components, batch_job, step, findings)
};

// A node's line in the output of that step: as much of a JSON report as `summary` needs.
inline std::string report_for_job(const std::string& node, const Findings& findings) {
    const keyed::Json report{{"schema", 1},
                             {"node", printable(node)},
                             {"verdict", name_of(verdict_of(findings))},
                             {"findings", mapped(findings, object_of)}};
    return report.dump() + "\n";
}

}  // namespace ibp
