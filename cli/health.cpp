#include "commands.h"
#include "jobs/exit_hook.h"
#include "jobs/prolog.h"
#include "jobs/serve.h"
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

int inspect_and_print(Request request, const std::string& user, bool raising) {
    const Reply reply = inspect(request, user, raising);
    give_up_root();
    return print_inspection(request, reply);
}

}  // namespace

int health_command(const Options& options) {
    auto request = inspection_for(options);
    if (!request) return exit_usage;
    const Settings& settings = request->plan.settings();
    const std::string error =
        options.forget ? forget_history(settings.state_dir, settings.timeout / 4) : "";
    if (!error.empty()) return complain("--forget: " + error, exit_unknown);
    return inspect_and_print(*request, geteuid() == 0 ? settings.health_user : "", true);
}

int check_as_user_command(const Options& options) {
    if (geteuid() != 0) return complain("--user is for root only");
    auto request = inspection_for(options);
    if (!request) return exit_usage;
    Settings& settings = request->plan.configuration.settings;
    if (options.subcommand == "capture") settings.probe = depth_of_capture(settings);
    return inspect_and_print(*request, options.user, false);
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

int step_failed_command(const Strings& operands) {
    isolate(true);
    leave_the_step();
    if (geteuid() != 0 || operands.size() != 4 || switched_off()) return exit_usage;
    const FailedStep step{to_number<std::uint32_t>(operands[2]).value_or(0),
                          to_number<pid_t>(operands[3]).value_or(0), open_events()};
    act_for_owner(to_number<uid_t>(operands[0]).value_or(nobody_id),
                  to_number<gid_t>(operands[1]).value_or(nobody_id));
    die_with_parent();
    return look_back_on(step);
}

int step_ended_command(const Strings& operands) {
    isolate();
    const Deadline deadline(time_for_exit_hook - Milliseconds(2000));
    if (geteuid() != 0 || operands.size() < 3 || switched_off()) return exit_usage;
    const std::string node = node_name();
    const std::string& job = operands[2];
    const std::string blaming_job = environment_value(retest_variable);
    const Strings words(operands.begin() + 3, operands.end());
    const Configuration configuration = site_settings(words);
    const Milliseconds began(to_number(operands[0]).value_or(0));
    NodeFate fate = check_and_drain(configuration, node, began, deadline);
    if (fate == NodeFate::fit && !blaming_job.empty()) {
        fate = retest_and_drain(configuration, words, node, blaming_job, began, deadline);
    }
    if (job.empty() || (fate != NodeFate::fit && fate != NodeFate::out_of_service)) {
        return exit_pass;
    }
    // The job's record is the user's text, and only what its owner may change is changed.
    act_for_owner(to_number<uid_t>(operands[1]).value_or(nobody_id));
    die_with_parent();
    let_job_return(job, node, fate == NodeFate::fit, deadline);
    return exit_pass;
}

}  // namespace ibp
