// The subcommands. Each gives its exit status.
#pragma once

#include "input.h"
#include "launch/launch.h"
#include "options.h"

namespace ibp {

// These can run as root for others' sake, so they only start a process without privilege.
int health_command(const Options& options);
int check_as_user_command(const Options& options);  // and `capture`
// Hidden behind libexec/ib-preflight/slurm-prolog, and takes the flags of `health`.
int slurm_prolog_command(Strings flags);
// For the plugin's exit hook: see jobs/exit_hook.h.
int step_ended_command(const Strings& operands);

// Root is given up once their input is open.
int summary_command(const Options& options, std::vector<InputFile> files);
int explain_command(const Options& options, std::vector<InputFile> inputs);

// These show the caller's own view, and so run as the caller.
int check_command(const Options& options);  // and `capture`
int config_command(const Options& options);
int fabric_command(const Options& options);
int run_command(const Options& options);

// These two have no privilege. The first serves a hidden subcommand on channel_fd.
int serve(const std::string& subcommand, Deadline::Clock::time_point started);
int print_inspection(const Request& request, const Reply& reply);

}  // namespace ibp
