// `health`, and `check` and `capture` with --user, as their user.
#pragma once

#include "judge/health/fitness.h"
#include "launch/answer/answer.h"
#include "probe/probe.h"
#include "report/report.h"

namespace ibp {

// Of `options`, only the tree and the scheduler's part are taken. `save` is called once for a
// request with `upkeep`, with nothing if there is no new reading.
Report inspect_node(const Request& request, ProbeOptions options, const SaveHistory& save,
                    Deadline deadline);

// The formats `drain` and `prolog`, which are `line` with only the faults that drain a node. It
// starts with UNLESS-BUSY if load can cause them all.
std::string drain_line(const Report& report, Occasion occasion);

// `inspect_node` for a caller, in the words that it asks for.
Answer answer_inspection(const Request& request, const ProbeOptions& options, Channel& caller,
                         Deadline deadline);

}  // namespace ibp
