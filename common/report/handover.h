#pragma once

// What passes between the plugin and the command that checks for it: a request as the command's
// argument, and an answer on reply_fd. Both are keyed JSON, so during an upgrade either side may
// be the newer one.

#include <optional>
#include <string>

#include "report/launch.h"

namespace ibp {

inline constexpr const char* launch_subcommand = "--internal-launch";

struct LaunchRequest {
    Plan plan;
    Limits limits;
    Audience audience;
    JobName job;
};

struct LaunchAnswer {
    bool refused = false;
    std::string message;  // for the job's stderr
    LogEntry log;
};

LaunchAnswer answer_for(const Report& report, const LaunchRequest& request);

std::string write_launch_request(const LaunchRequest& request);
std::optional<LaunchRequest> read_launch_request(std::string_view text);
std::string write_launch_answer(const LaunchAnswer& answer);
std::optional<LaunchAnswer> read_launch_answer(std::string_view text);

}  // namespace ibp
