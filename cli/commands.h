#pragma once

#include <optional>

#include "launch/preflight.h"
#include "options.h"

namespace ibp {

// The node that a subcommand looks at: this one, or a captured one.
struct Site {
    std::string full_host;          // what nodes= is matched against
    std::string host;               // its short form
    std::string node;               // what reports call it
    std::string sysroot;            // absolute
    std::optional<Facts> captured;  // by --from
    Configuration configuration;

    bool is_this_host() const { return sysroot.empty() && !captured; }
};

// Nothing, after saying why, if the flags are bad, or if the file is and `needs_valid_file`.
std::optional<Site> open_site(const Options& options, bool needs_valid_file);

int check_command(const Options& options);
int capture_command(const Options& options);
int run_command(const Options& options);
int fabric_command(const Options& options);
int health_command(const Options& options);
int config_command(const Options& options);
int summary_command(const Options& options);
// Hidden behind libexec/ib-preflight/slurm-prolog, and takes the flags of `health`.
int slurm_prolog_command(Strings flags);
int explain_command(const Options& options);

// Hidden subcommands, for the plugin and for the plugin of release 1.0. Each returns false if the
// arguments are not what its caller passes.
bool serve_plugin(const std::string& subcommand, const Strings& arguments);
bool serve_first_release(const Strings& arguments);

// As `check` sees the site, or `user` if that is not empty. Unless `asked`, as a launch does.
Report check_site(const Site& site, const std::string& user, bool asked = true);

// As `health` sees this node. Where a job waits, no counter is read and no history is kept.
enum class Counters { skip, compare };
Report check_fitness(const Site& site, bool as_strict, Counters counters);

// A probe as `user`, or as the caller if that is empty, without the caller's environment.
Vantage clean_vantage(const std::string& user);
Report examine(const Site& site, Mode mode, bool raising, const Vantage& vantage);
std::string formatted(const Report& report, const Site& site, const std::string& format);

}  // namespace ibp
