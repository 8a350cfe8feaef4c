// The check of one node for one step, on the host or in the step's image.
#pragma once

#include "place.h"

namespace ibp {

void log_unchecked(const Request& request, const std::string& what, const std::string& why);

// As this step will find the node. `may_start_images` is for a script, a shell and the step that
// checks a whole job, which need no RDMA library themselves.
Answer check_for_step(spank_t spank, const Place& place, const Request& request,
                      bool may_start_images);

}  // namespace ibp
