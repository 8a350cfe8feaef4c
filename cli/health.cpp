#include "commands.h"
#include "console.h"
#include "jobs/prolog.h"
#include "launch/launch.h"
#include "os/privilege.h"
#include "probe/privileged/history_file.h"

namespace ibp {
namespace {

std::optional<Request> inspection_for(const Options& options) {
    const SettingsSources sources = sources_of(options);
    const bool health = options.subcommand == "health";
    const auto configuration = load_or_complain(sources, options, !health);
    if (!configuration) return std::nullopt;
    const Inspection inspection{options.subcommand, options.format, sources.host, wants_colour(),
                                options.as_strict,  false,          health};
    return Request{{*configuration}, {}, {"", "", "", node_name()}, {}, false, inspection};
}

// The text comes from another user's process, so no escape sequence is let through but our colours.
int print_answer(const Request& request, const Answer& answer) {
    if (answer.text.empty()) {
        give_up_root();
        return print_without_answer(request, answer);
    }
    std::string text = answer.text;
    for (const char* colour : {"1;31m", "1;35m", "1;33m", "32m", "0m"}) {
        if (request.inspection.value().colour)
            text = replaced(text, std::string("\\x1b[") + colour, std::string("\033[") + colour);
    }
    return print(text, exit_code_of(verdict_of(answer.findings)));
}

}  // namespace

int health_command(const Options& options) {
    auto request = inspection_for(options);
    if (!request) return exit_usage;
    const Settings& settings = request->plan.settings();
    const std::string error =
        options.forget ? forget_history(settings.state_dir, settings.timeout / 4) : "";
    if (!error.empty()) return complain("--forget: " + error, exit_unknown);
    return print_answer(*request,
                        inspect(*request, geteuid() == 0 ? settings.health_user : "", true));
}

int check_as_user_command(const Options& options) {
    if (geteuid() != 0) return complain("--user is for root only");
    auto request = inspection_for(options);
    if (!request) return exit_usage;
    Settings& settings = request->plan.configuration.settings;
    if (options.subcommand == "capture") settings.probe = depth_of_capture(settings);
    const Answer answer = inspect(*request, options.user, false);
    if (starts_with(answer.user_error, "there is no user"))
        return complain("--user: " + answer.user_error);
    return print_answer(*request, answer);
}

int slurm_prolog_command(Strings flags) {
    if (switched_off()) return exit_pass;
    flags.insert(flags.begin(), "health");
    const auto parsed = parse_options(flags, "");
    const auto* options = std::get_if<Options>(&parsed);
    if (options == nullptr && std::get<ExitCode>(parsed) == exit_pass) return exit_pass;
    const auto request = options != nullptr ? inspection_for(*options) : std::nullopt;
    if (request && geteuid() == 0) return run_slurm_prolog(*request) ? exit_failure : exit_pass;
    log_for_prolog(request ? "nothing was checked: it is for slurmd to run, as root"
                           : "nothing was checked: it was given a bad flag");
    return exit_usage;
}

}  // namespace ibp
