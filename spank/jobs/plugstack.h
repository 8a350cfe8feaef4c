#pragma once

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

// `sample` is the one-line file that is installed with the plugin, and `slurm_conf` is SLURM_CONF,
// which may be empty.
PluginUse find_plugstack(const Tree& tree, const std::string& sample,
                         const std::string& slurm_conf);

// For a key in lower case that has a line of its own. Empty if it is not set or cannot be read.
std::string slurm_setting(const std::string& slurm_conf, const std::string& key);

}  // namespace ibp
