#pragma once

// The only code that touches a driver. It runs as a supervisor's worker.

#include <string>

#include "model/facts.h"

namespace ibp {

struct ProbeRequest {
    std::string user = {};  // root becomes this user first; empty: stay as the caller is
    std::string group = {};
    std::string sysroot = {};
    Limit memlock = Limit::unlimited;
    Depth depth = Depth::quick;
    Limit to_register{0};
    Strings ignore_devices = {};
};

// Writes its reply to reply_fd.
void probe(const ProbeRequest& request);

}  // namespace ibp
