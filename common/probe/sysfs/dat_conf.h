#pragma once

// uDAPL's registry, dat.conf.

#include <string>
#include <vector>

#include "model/facts.h"
#include "os/tree.h"

namespace ibp {

struct DatEntry {
    std::string name;
    std::string library;
    std::string device;  // with port 0, a network interface
    int port = 0;
};

// Comments, and lines that are no entry, are passed over.
std::vector<DatEntry> parse_dat_conf(const std::string& text);

std::vector<StaleEntry> find_stale_entries(const Tree& tree);

}  // namespace ibp
