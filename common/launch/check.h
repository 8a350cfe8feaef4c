// The side of a check that has no privilege: gather facts, judge, and answer. See launch.h.
#pragma once

#include "os/channel.h"

namespace ibp {

struct Answer;
struct Request;

// Reads a request on channel_fd, and writes the answer. `started` is when the caller's time began.
// `inspector` serves the requests that have an inspection.
using Inspector = Answer (*)(const Request& request, Channel& caller, Deadline deadline);
int serve_launch(Deadline::Clock::time_point started, Inspector inspector = nullptr);

}  // namespace ibp
