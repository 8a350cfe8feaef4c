#pragma once

#include "os/tree.h"

namespace ibp {

// All are empty if the plugin is not installed, and wherever this cannot be told.
struct Plugstack {
    std::string unused = {};  // the plugstack.conf that Slurm reads, if it leaves out the plugin
    std::string enabled_by = {};    // or else the slurm.conf that leads to it
    std::string pyxis = {};         // the file whose line loads pyxis
    std::string before_pyxis = {};  // the file whose line loads the plugin, if that comes earlier
};

// `sample` is the one-line file that is installed with the plugin, and `slurm_conf` is SLURM_CONF,
// which may be empty.
Plugstack find_plugstack(const Tree& tree, const std::string& sample,
                         const std::string& slurm_conf);

// For a key in lower case that has a line of its own. Empty if it is not set or cannot be read.
std::string slurm_setting(const std::string& slurm_conf, const std::string& key);

}  // namespace ibp
