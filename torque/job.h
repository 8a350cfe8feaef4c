#pragma once

// What pbs_mom tells a prologue about a job. The name, the resources and the working folder are
// the user's text, unescaped.

#include <optional>
#include <string>
#include <string_view>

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
};

// From the prologue's arguments and environment; nothing if there are too few arguments.
std::optional<TorqueJob> read_job(const Strings& arguments);

struct Resources {
    std::string mode;  // from other=ib-preflight=MODE; empty if there is none
    bool one_node = true;
};

Resources parse_resources(std::string_view list);

}  // namespace ibp
