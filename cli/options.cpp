#include "options.h"

#include <CLI/CLI.hpp>

#include "console.h"
#include "settings/settings.h"

namespace ibp {
namespace {

const std::vector<Strings>& subcommands() {
    static const std::vector<Strings> table{
        {"check", "Check whether you can use RDMA on this node. Changes nothing."},
        {"fabric", "Test the links between a job's nodes, and name the port at fault."},
        {"run", "Raise the limits, check the node, then run a command: run -- CMD..."},
        {"explain", "Read a failed job's output, and name the likely cause."},
        {"health", "Check whether this node is fit for jobs, for NHC and monitoring."},
        {"summary", "Combine nodes' reports, or find in syslog what strict would refuse."},
        {"capture", "Save what the check sees as JSON, for `check --from` to read."},
        {"config", "Validate the settings, and show where each value came from."},
    };
    return table;
}

// Flags may stand before the subcommand.
const Strings& take_subcommand(Strings& arguments) {
    auto word = arguments.begin();
    while (word != arguments.end() && starts_with(*word, "--") && *word != "--") {
        const bool alone =
            contains(*word, '=') || one_of(*word, {"--help", "--version", "--suggest",
                                                   "--bandwidth", "--as-strict", "--forget"});
        word += alone || word + 1 == arguments.end() ? 1 : 2;
    }
    for (const Strings& subcommand : subcommands()) {
        if (word == arguments.end() || *word != subcommand[0]) continue;
        arguments.erase(word);
        return subcommand;
    }
    return subcommands()[0];
}

std::string footer(const std::string& subcommand) {
    if (subcommand == "explain") {
        return "\nExit status: 0 with a cause, 2 for bad usage, 3 if nothing points to RDMA.";
    }
    if (subcommand == "run") {
        return "\nExit status: the command's own, 2 for an invalid flag, 125 if the job is "
               "refused,\n"
               "126 if the command cannot be run, 127 if it is not found.";
    }
    std::string text = "\nSubcommands (check is the default; each has its own --help):\n";
    for (const Strings& row : subcommands()) {
        text += "  " + row[0] + std::string(10 - row[0].size(), ' ') + row[1] + "\n";
    }
    return text + "\nExit status: 0 pass, 1 failure, 2 invalid flag or setting, 3 inconclusive.";
}

void add_setting_flags(CLI::App& app, Options& options) {
    const auto add = [&](std::string_view key, std::string_view meaning, const char* value_name) {
        const auto take = [&options, key](const std::string& value) {
            options.settings.push_back({std::string(key), std::string(trim(value))});
        };
        app.add_option_function<std::string>("--" + join(split(key, '_'), "-"), take,
                                             std::string(meaning))
            ->type_name(value_name)
            ->group("Settings (see ib-preflight.conf(5))");
    };
    add("config", "read this in place of /etc/ib-preflight.conf", "PATH");
    for (const Setting& setting : setting_table()) add(setting.key, setting.meaning, "VALUE");
}

void add_flags(CLI::App& app, Options& options) {
    const std::string& name = options.subcommand;
    if (!one_of(name, {"run", "capture"})) {
        Strings formats{"text", "json"};
        if (name == "health") formats.insert(formats.end(), {"line", "prometheus"});
        app.add_option("--format", options.format, join(formats, ", "))
            ->transform(CLI::IsMember(formats, CLI::ignore_case).description(""))
            ->type_name("FORMAT");
    }
    if (one_of(name, {"check", "capture", "config"})) {
        app.add_option("--sysroot", options.sysroot, "use a copy of a node's sys/, proc/ and etc/")
            ->type_name("DIR");
    }
    if (one_of(name, {"check", "capture"})) {
        app.add_option("--user", options.user, "check as this user (for root only)")
            ->type_name("NAME")
            ->excludes("--sysroot");
    }
    if (name == "check") {
        app.add_option_function<std::string>(
               "--from", [&options](const std::string& path) { options.from = path; },
               "check a file from `capture`; - is standard input")
            ->type_name("FILE")
            ->excludes("--sysroot", "--user");
    } else if (name == "config") {
        app.add_option("--node", options.node, "show the settings of another host")
            ->type_name("NAME");
        app.add_flag("--suggest", options.suggest,
                     "print a line that requires this node's ports and rate")
            ->excludes("--node");
    } else if (name == "summary") {
        app.add_option("--expect", options.expect, "the nodes that should have answered")
            ->type_name("LIST")
            ->allow_extra_args(false)
            ->take_all();
        app.add_option("FILE", options.operands, "reports or logs; standard input by default")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    } else if (name == "explain") {
        app.add_option("FILE", options.operands, "the job's output; standard input by default")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    } else if (name == "fabric") {
        app.add_flag("--bandwidth", options.bandwidth,
                     "also measure bandwidth, and name slow ports");
        app.add_option("--for-launch", options.for_launch)->group("");
        app.add_flag("--no-traffic", options.no_traffic)->group("");
    } else if (name == "health") {
        app.add_flag("--as-strict", options.as_strict,
                     "also fail if the mode strict would refuse every job");
        app.add_flag("--forget", options.forget, "drop the history of link faults, after a repair");
    } else if (name == "run") {
        app.prefix_command();
    }
    if (!one_of(name, {"summary", "explain"})) add_setting_flags(app, options);
}

}  // namespace

std::variant<Options, ExitCode> parse_options(Strings arguments, const std::string& version) {
    Options options;
    if (arguments.empty()) return options;
    const Strings& subcommand = take_subcommand(arguments);
    options.subcommand = subcommand[0];
    CLI::App app(subcommand[1], "ib-preflight " + subcommand[0]);
    app.option_defaults()->take_last();
    app.set_version_flag("--version", version, "Print the version and exit");
    app.footer([&] { return footer(options.subcommand); });
    add_flags(app, options);
    // CLI11 would take the next word, which is a file, for the list.
    if (options.subcommand == "summary" && contains(arguments, "--expect=")) {
        return complain("--expect takes a list such as n[001-128], and this one is empty");
    }
    try {
        app.parse(Strings(arguments.rbegin(), arguments.rend()));
        if (options.subcommand != "run") return options;
        Strings& command = options.operands = app.remaining();
        if (!command.empty() && command[0] == "--") {
            command.erase(command.begin());
        } else if (!command.empty() && starts_with(command[0], "-")) {
            throw CLI::ExtrasError({command[0]});
        }
        if (command.empty()) throw CLI::RequiredError("a command after --");
        return options;
    } catch (const CLI::Success& request) {
        app.exit(request);
        return exit_pass;
    } catch (const CLI::ParseError& error) {
        return complain(printable(error.what()) + "; see `" + app.get_name() + " --help`");
    }
}

}  // namespace ibp
