#pragma once

// Who talks to whom. However large the job is, a port gets only a few links in each round.

#include "fabric/network.h"

namespace ibp::fabric {

// Links each port to its two neighbours on its rail and to two ports that are far from it.
void add_first_round(Network& network);

// Repeats what failed, and links ports that reached none, and groups that are apart, to ports that
// are known to work. Adds nothing if nothing failed.
void add_second_round(Network& network);

}  // namespace ibp::fabric
