#include "options.h"

#include <CLI/CLI.hpp>

#include "jobs/retest.h"

namespace ibp {
namespace {

constexpr const char* flags_name = "command line";

constexpr std::pair<const char*, const char*> subcommands[] = {
    {"check", "Check whether you can use RDMA on this node. Changes nothing."},
    {"fabric", "Test the links between a job's nodes, and name the port at fault."},
    {"run", "Raise the limits, check the node, then run a command: run -- CMD..."},
    {"explain", "Read a failed job's output, and name the likely cause."},
    {"health", "Check whether this node is fit for jobs, for NHC and monitoring."},
    {"retest", "As root, test a node and its links, even if it is drained."},
    {"summary", "Combine nodes' reports, or find in syslog what strict would refuse."},
    {"capture", "Save what the check sees as JSON, for `check --from` to read."},
    {"config", "Validate the settings, and show where each value came from."},
};

std::string footer(const std::string& subcommand) {
    if (subcommand == "explain") {
        return "\nExit status: 0 with a cause, 2 for bad usage, 3 if nothing points to RDMA.";
    }
    if (subcommand == "run") {
        return "\nExit status: the command's own, 2 for an invalid flag, 125 if the job is "
               "refused,\n"
               "126 if the command cannot be run, 127 if it is not found.";
    }
    return "\nExit status: 0 pass, 1 failure, 2 invalid flag or setting, 3 inconclusive.";
}

void add_setting_flags(CLI::App& app, Options& options) {
    const auto add = [&](std::string_view key, std::string_view meaning, const char* value_name) {
        const auto take = [&options, key](const std::string& value) {
            options.settings.push_back({std::string(key), std::string(trim(value))});
        };
        app.add_option_function<std::string>("--" + replaced(key, "_", "-"), take,
                                             std::string(meaning))
            ->type_name(value_name)
            ->group("Settings (see ib-preflight.conf(5))");
    };
    add("config", "read this in place of /etc/ib-preflight.conf", "PATH");
    for (const Setting& setting : setting_table()) add(setting.key, setting.meaning, "VALUE");
}

// A list takes one item each time that its flag is given.
template <class Target>
CLI::Option* add_flag_for(Target& target, CLI::App& app, const std::string& name,
                          const char* meaning) {
    if constexpr (std::is_same_v<Target, bool>) {
        return app.add_flag(name, target, meaning);
    } else if constexpr (std::is_same_v<Target, Strings>) {
        const auto add = [&target](const std::string& item) { target.push_back(item); };
        return app.add_option_function<std::string>(name, add, meaning)->trigger_on_parse();
    } else {
        const auto set = [&target](const std::string& value) { target = value; };
        return app.add_option_function<std::string>(name, set, meaning);
    }
}

// Those of one subcommand. Flags may also stand before their subcommand, so the top level, whose
// name is empty, has them all, and shows those of `check`.
void add_flags(CLI::App& app, const std::string& name, const std::string& version,
               Options& options) {
    // Without a meaning it is hidden.
    const auto flag = [&](const char* owners, const char* spelling, auto& target,
                          const char* meaning = "") {
        const bool is_own = contains(fields_of(owners), name.empty() ? "check" : name);
        if (!is_own && !name.empty()) return;
        const Strings words = split(spelling, ' ');
        CLI::Option* option = add_flag_for(target, app, words[0], meaning);
        if (words.size() > 1) option->type_name(words[1]);
        if (!is_own || *meaning == '\0') option->group("");
    };
    app.set_version_flag("--version", version, "Print the version and exit");
    app.footer(footer(name));
    flag("check fabric explain health retest summary config", "--format FORMAT", options.format,
         name == "health" ? "text, json, line, prometheus" : "text, json");
    flag("check capture config", "--sysroot DIR", options.sysroot,
         "use a copy of a node's sys/, proc/ and etc/");
    flag("check capture", "--user NAME", options.user, "check as this user (for root only)");
    flag("check", "--from FILE", options.from, "check a file from `capture`; - is standard input");
    flag("config", "--node NAME", options.node, "show the settings of another host");
    flag("config", "--suggest", options.suggest,
         "print a line that requires this node's ports and rate");
    flag("summary", "--expect LIST", options.expect, "the nodes that should have answered");
    flag("fabric retest", "--bandwidth", options.bandwidth,
         "also measure bandwidth, and name slow ports");
    flag("fabric", "--jobid N", options.jobid,
         "test this running job's nodes, as its owner or as root");
    flag("retest", "--resume", options.resume, "resume a node that passes, if the drain is ours");
    flag("retest", "--drained", options.drained, "take all nodes whose drain is ours");
    flag("retest", "--peers LIST", options.peers, "the nodes to send to; by default two idle ones");
    flag("fabric", "--for-retest", options.for_retest);
    flag("fabric", "--json-first", options.json_first);
    flag("fabric", "--for-launch", options.for_launch);
    flag("fabric", "--no-traffic", options.no_traffic);
    flag("health", "--as-strict", options.as_strict,
         "also fail if the mode strict would refuse every job");
    flag("health", "--forget", options.forget, "drop the history of link faults, after a repair");
    if (one_of(name, {"summary", "explain"})) {
        app.add_option("FILE", options.operands, "what to read; standard input by default")
            ->take_all();
    } else {
        add_setting_flags(app, options);
    }
    if (name == "retest") {
        app.add_option("NODES", options.operands, "such as n3 or n[3-4]")->take_all();
    }
    app.prefix_command(name == "run");
}

// What CLI11 cannot know, since flags stand on two levels. `last` is "--" and all that follows.
void complete(Options& options, const CLI::App& top, const CLI::App& chosen, const Strings& last) {
    for (const CLI::Option* given : top.get_options()) {
        const std::string name = "--" + given->get_lnames().at(0);
        const CLI::Option* own = chosen.get_option_no_throw(name);
        if (given->count() > 0 &&
            (own == nullptr || (&chosen == &top && own->get_group().empty()))) {
            throw CLI::ExtrasError({name});
        }
    }
    if (options.jobid == "") throw CLI::ValidationError("--jobid", "it takes a job's id");
    options.format = lower(options.format);
    if (!one_of(options.format, {"text", "json"}) &&
        (options.subcommand != "health" || !one_of(options.format, {"line", "prometheus"}))) {
        throw CLI::ValidationError("--format", "there is no format " + options.format + " here");
    }
    const std::array sites{!options.sysroot.empty(), !options.user.empty(),
                           options.from.has_value()};
    if (std::count(sites.begin(), sites.end(), true) > 1 ||
        (options.suggest && !options.node.empty())) {
        throw CLI::ValidationError(
            "--sysroot, --user and --from exclude each other, as do --suggest and --node");
    }
    Strings& operands = options.operands;
    if (options.subcommand == "run") operands = chosen.remaining();
    const bool is_separator = !last.empty() && (options.subcommand != "run" || operands.empty());
    if (options.subcommand == "run" && !operands.empty() && starts_with(operands[0], "-")) {
        throw CLI::ExtrasError({operands[0]});
    }
    operands.insert(operands.end(), last.begin() + (is_separator ? 1 : 0), last.end());
    if (options.subcommand == "run" && operands.empty()) {
        throw CLI::RequiredError("a command after --");
    }
    if (!operands.empty() && !one_of(options.subcommand, {"run", "retest", "summary", "explain"})) {
        throw CLI::ExtrasError(operands);
    }
}

}  // namespace

std::variant<Options, ExitCode> parse_options(const Strings& arguments,
                                              const std::string& version) {
    Options options;
    if (arguments.empty()) return options;
    CLI::App top(std::string(subcommands[0].second) + " That is `check`, the default.",
                 "ib-preflight");
    top.option_defaults()->take_last();
    top.require_subcommand(0, 1);
    const CLI::App* chosen = &top;
    for (const auto& [name, meaning] : subcommands) {
        CLI::App* app = top.add_subcommand(name, meaning);
        app->preparse_callback([&, app](std::size_t) {
            chosen = app;
            add_flags(*app, options.subcommand = app->get_name(), version, options);
        });
    }
    add_flags(top, "", version, options);
    const auto separator = std::find(arguments.begin(), arguments.end(), "--");
    // CLI11 would take the next word, which is a file, for the list.
    if (std::find(arguments.begin(), separator, "--expect=") != separator) {
        return complain("--expect takes a list such as n[001-128], and this one is empty");
    }
    try {
        top.parse(Strings(std::make_reverse_iterator(separator), arguments.rend()));
        complete(options, top, *chosen, {separator, arguments.end()});
        return options;
    } catch (const CLI::Success& request) {
        top.exit(request);
        return exit_pass;
    } catch (const CLI::ParseError& error) {
        return complain(printable(error.what()) + "; see `ib-preflight " + options.subcommand +
                        " --help`");
    }
}

SettingsSources sources_of(const Options& options) {
    SettingsSources sources{options.node.empty() ? host_name() : options.node, options.settings,
                            flags_name, geteuid() == 0};
    if (options.node.empty() && options.sysroot.empty() && !options.from && !started_by_mpirun()) {
        sources.node = environment_value("SLURMD_NODENAME");
    }
    for (Word& word : sources.arguments) {
        if (word.key == "config" && !starts_with(word.value.value_or(""), "/")) {
            word.value = real_path(".") + "/" + word.value.value_or("");
        }
    }
    return sources;
}

std::optional<Configuration> load_or_complain(const SettingsSources& sources,
                                              const Options& options, bool needs_valid_file) {
    Configuration configuration = load_settings(sources);
    std::vector<Problem> problems = configuration.problems;
    if (options.subcommand == "config") extend(problems, configuration.problems_elsewhere);
    bool good = true;
    for (const Problem& problem : problems) {
        if (!needs_valid_file && problem.where != flags_name) continue;
        complain(problem.where + ": " + problem.what);
        good = false;
    }
    return good ? std::optional(configuration) : std::nullopt;
}

Strings flags_for_ranks(const Options& options) {
    Strings flags = joined(as_flags(sources_of(options).arguments), {"--format=" + options.format});
    if (options.bandwidth) flags.emplace_back("--bandwidth");
    return flags;
}

std::string node_name() {
    const std::string slurms = environment_value("SLURMD_NODENAME");
    return slurms.empty() ? short_name(host_name()) : slurms;
}

}  // namespace ibp
