#pragma once

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// Nothing for a port that has no counters. On InfiniBand each read is a firmware command.
std::optional<Reading> read_counters(const Tree& tree, const std::string& device, const Port& port);

}  // namespace ibp
