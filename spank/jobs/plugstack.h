#pragma once

#include "os/tree.h"

namespace ibp {

// The plugstack.conf that Slurm reads here, if the plugin is installed and that file does not load
// it. Empty if it does, and wherever that cannot be told. `sample` is the one-line file that is
// installed with the plugin, and `slurm_conf` is SLURM_CONF, which may be empty.
std::string find_unused_plugstack(const Tree& tree, const std::string& sample,
                                  const std::string& slurm_conf);

}  // namespace ibp
