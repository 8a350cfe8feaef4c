#pragma once

#include "launch/answer/answer.h"
#include "os/channel.h"

namespace ibp {

// Answers the plugin's JobRequest on channel_fd, for one of the subcommands in request.h.
int serve_plugin(const std::string& subcommand);

// `answer_inspection`, which here also tells whether Slurm loads the plugin.
Answer inspect_under_slurm(const Request& request, Channel& caller, Deadline deadline);

}  // namespace ibp
