#pragma once

// What pbs_mom tells a prologue about a job. The name, the resources and the working folder are
// the user's text, unescaped.

#include "text/text.h"

namespace ibp {

struct TorqueJob {
    std::string id;
    std::string user;
    std::string group;
    std::string name;
    std::string resources;
    std::string folder;  // PBS_O_WORKDIR
    bool first_node = false;
    Strings nodes = {};  // the first node, then its sisters; empty on a sister, or if unknown
    std::string asked_nodes = {};  // as in `-l nodes=`, whole even if the resource list is cut

    // The resource list cannot tell: it leaves out `qsub -L`, and `procs=8` may be either.
    bool has_one_node() const { return nodes.size() == 1; }
};

// From the prologue's arguments and environment; nothing if there are too few arguments.
std::optional<TorqueJob> read_job(const Strings& arguments);

// The nodes of a PBS_NODEFILE, which has a line for each core.
Strings parse_node_file(std::string_view text);

// MODE from other=ib-preflight=MODE; empty if there is none.
std::string asked_mode(std::string_view resources);

}  // namespace ibp
