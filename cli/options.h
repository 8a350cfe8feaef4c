#pragma once

#include <unistd.h>

#include <variant>

#include "os/files.h"
#include "os/identity.h"
#include "settings/load.h"

namespace ibp {

enum ExitCode { exit_pass = 0, exit_failure = 1, exit_usage = 2, exit_unknown = 3 };

struct Options {
    std::string subcommand = "check";
    std::vector<Word> settings;
    std::string format = "text";
    std::string user;
    std::string sysroot;
    std::optional<std::string> from;
    std::string node;
    Strings expect;
    bool suggest = false;
    bool forget = false;
    bool bandwidth = false;
    bool no_traffic = false;
    std::string for_launch;   // the mode of the launch for which the plugin runs `fabric`
    std::string for_retest;   // "PURPOSE:NODE", as in jobs/retest.h
    bool json_first = false;  // the report comes twice, for `fabric --jobid` to log and to print
    std::optional<std::string> jobid;
    bool resume = false;
    bool drained = false;
    std::string peers;
    bool as_strict = false;
    Strings operands;  // the command of `run`, the nodes of `retest`, or files
};

inline ExitCode complain(const std::string& message, ExitCode code = exit_usage) {
    write_all(STDERR_FILENO, "ib-preflight: " + message + "\n");
    return code;
}

inline bool wants_colour() {
    return isatty(STDOUT_FILENO) == 1 && !has_variable("NO_COLOR") &&
           environment_value("TERM") != "dumb";
}

// Open MPI's mpirun and MPICH's mpiexec may hand every rank the SLURMD_NODENAME of the node where
// they were started.
inline bool started_by_mpirun() {
    return has_variable("OMPI_COMM_WORLD_RANK") || has_variable("MPI_LOCALRANKID");
}

// An exit code where there is nothing more to do: after --help, --version or a mistake.
std::variant<Options, ExitCode> parse_options(const Strings& arguments, const std::string& version);

// This host's settings file, and the flags.
SettingsSources sources_of(const Options& options);
// Nothing, after saying why, if the flags are bad, or if the file is and `needs_valid_file`.
std::optional<Configuration> load_or_complain(const SettingsSources& sources,
                                              const Options& options, bool needs_valid_file);

// For the ranks of `fabric` that this command starts.
Strings flags_for_ranks(const Options& options);

// Slurm's name for this node, which is the one that --exclude takes, or else its short host name.
std::string node_name();

// Whoever judges a capture may have other settings.
inline Depth depth_of_capture(const Settings& settings) {
    return std::max(settings.probe, Depth::quick);
}

}  // namespace ibp
