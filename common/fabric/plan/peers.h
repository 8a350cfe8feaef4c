#pragma once

// Who talks to whom. However large the job is, a port gets only a few links in each round.

#include "fabric/plan/network.h"

namespace ibp::fabric {

// In one round. With this many, two ports that work can convict all those of a dead leaf switch.
inline constexpr std::size_t max_links_of_port = 38;

// Links each port to its two neighbours on its rail and to two ports that are far from it.
void add_first_round(Network& network);

// Repeats what failed, and links ports that reached none, and groups that are apart, to ports that
// are known to work. Adds nothing if nothing failed.
void add_second_round(Network& network);

}  // namespace ibp::fabric
