#pragma once

// What passes between the plugin and the command that checks for it: a request as the command's
// argument, and an answer on channel_fd. Both are keyed JSON, so during an upgrade either side may
// be the newer one.

#include <optional>
#include <string>

#include "launch/verdict.h"

namespace ibp {

inline constexpr const char* launch_subcommand = "--internal-launch";
inline constexpr const char* whole_job_subcommand = "--internal-whole-job";
inline constexpr const char* refused_subcommand = "--internal-refused";

// The step that runs `fabric` gets its node's request in this variable.
inline constexpr const char* request_variable = "IB_PREFLIGHT_REQUEST";

// Less than Slurm's default KillWait.
inline constexpr Milliseconds time_to_requeue(25'000);

struct SlurmJob {
    std::string configuration;  // SLURM_CONF
    std::string array_task;     // "12_3"
    int components = 1;         // of a heterogeneous job
    std::string step;           // "12.4", if only its nodes are to be tested
};

// Why a job is refused.
struct Cause {
    std::string code;
    std::string nodes;  // a host list
};

struct LaunchRequest {
    Plan plan;
    Limits limits;
    Audience audience;
    JobName job;
    SlurmJob slurm = {};
    std::vector<Cause> causes = {};
};

struct LaunchAnswer {
    bool refused = false;
    std::string message;  // for the job's stderr
    LogEntry log;
    std::vector<Cause> causes = {};
};

LaunchAnswer answer_for(const Report& report, const LaunchRequest& request);

std::string write_launch_request(const LaunchRequest& request);
std::optional<LaunchRequest> read_launch_request(std::string_view text);
std::string write_launch_answer(const LaunchAnswer& answer);
std::optional<LaunchAnswer> read_launch_answer(std::string_view text);

}  // namespace ibp
