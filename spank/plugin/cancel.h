#pragma once

#include "step.h"

namespace ibp {

// Under --pty, Slurm throws away what any task but the step's first writes.
bool lacks_the_terminal(spank_t spank);

// Slurm lets the other nodes' tasks run on, and they would wait in MPI_Init for ever.
void cancel_step(spank_t spank, const std::string& node_name, const std::string& slurm_conf,
                 const std::string& message);

}  // namespace ibp
