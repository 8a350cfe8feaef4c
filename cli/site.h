#pragma once

#include "options.h"
#include "report/report.h"

namespace ibp {

// The node that a subcommand looks at: this one, or a captured one.
struct Site {
    std::string host;               // what nodes= is matched against
    std::string node;               // what reports call it
    std::string sysroot;            // absolute
    std::optional<Facts> captured;  // by --from
    Configuration configuration;

    bool is_this_host() const { return sysroot.empty() && !captured; }
};

// Nothing, after saying why, if the flags are bad, or if the file is and `needs_valid_file`.
std::optional<Site> open_site(const Options& options, bool needs_valid_file);

// As `check` sees the site. Unless `asked`, as a launch does.
Report check_site(const Site& site, bool asked = true, bool strict = true);

}  // namespace ibp
