#pragma once

#include "fabric/pmi/pmi_channel.h"

namespace ibp {

// Loads libpmix, and answers the PMI-1 requests on `channel` with it until that is closed.
//
// libpmix starts threads, and its calls may wait for ever, so this belongs in a process of its own.
// Beyond PMI-1, "cmd=get_place" gives rank=, size= and local_rank=, and "cmd=get_host rank=N" gives
// host=. An error's msg= has '+' for each space.
void bridge_to_pmix(PmiChannel& channel);

}  // namespace ibp
