// The subcommands. Each gives its exit status.
#pragma once

#include "input.h"
#include "launch/launch.h"
#include "options.h"

namespace ibp {

// These can run as root for others' sake, so they only start a process without privilege.
int health_command(const Options& options);
int check_as_user_command(const Options& options);  // and `capture`
int retest_command(const Options& options);
int retest_rank_command(const Options& options);  // `fabric --for-retest`
int job_test_command(const Options& options);     // `fabric --jobid`
// Hidden behind libexec/ib-preflight/slurm-prolog, and takes the flags of `health`.
int slurm_prolog_command(Strings flags);
// For the plugin's last two hooks: see jobs/exit_hook.h.
int step_failed_command(const Strings& operands);
int step_ended_command(const Strings& operands);

// Root is given up once their input is open.
int summary_command(const Options& options, std::vector<InputFile> files);
int explain_command(const Options& options, std::vector<InputFile> inputs);

// These show the caller's own view, and so run as the caller.
int check_command(const Options& options);  // and `capture`
int config_command(const Options& options);
int fabric_command(const Options& options);
int run_command(const Options& options);

// What root tells the rank on the node that is retested. That answers on channel_fd, with the two
// lines of a RetestVerdict, the record first.
struct SubjectOfRetest {
    std::string own_line, last_retest;
    bool resumes = false;
};

// These have no privilege.
int print_inspection(const Request& request, const Reply& reply);
int rank_of_retest(const Options& options, const Configuration& configuration,
                   const std::optional<SubjectOfRetest>& subject);
int test_job_as_owner(const Request& request, const Options& options, const Strings& flags);

}  // namespace ibp
