#include "commands.h"
#include "jobs/serve.h"
#include "os/privilege.h"

namespace ibp {
namespace {

int dispatch(const Strings& arguments) {
    const std::string first = arguments.empty() ? "" : arguments[0];
    const Strings rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
    if (first == "--internal-slurm-prolog") return slurm_prolog_command(rest);
    const bool has_caller = starts_with(first, "--internal-") && is_socket(channel_fd);
    if (has_caller && first == "--internal-step-ended") return step_ended_command(rest);
    if (has_caller && first == "--internal-step-failed") return step_failed_command(rest);
    if (has_caller && one_of(after(first, "--internal-"), {"launch", "whole-job", "refused"})) {
        const auto started = Deadline::Clock::now();
        return enter_as(rest) ? serve(first, started) : exit_failure;
    }
    const auto parsed = parse_options(arguments, IBP_VERSION_TEXT);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    const auto& options = std::get<Options>(parsed);
    if (options.subcommand == "run") return run_command(options);
    if (options.subcommand == "retest") return retest_command(options);
    if (!options.for_retest.empty()) return retest_rank_command(options);
    if (options.jobid) return job_test_command(options);
    if (options.subcommand == "fabric") return fabric_command(options);
    if (options.subcommand == "health") return health_command(options);
    if (one_of(options.subcommand, {"summary", "explain"})) {
        const auto command = options.subcommand == "summary" ? summary_command : explain_command;
        return command(options, open_and_give_up_root(options.operands));
    }
    if (options.subcommand == "config") return config_command(options);
    return options.user.empty() ? check_command(options) : check_as_user_command(options);
}

}  // namespace
}  // namespace ibp

int main(int argc, char** argv) {
    try {
        const int status = ibp::dispatch({argv + std::min(argc, 1), argv + argc});
        // Running the libraries' destructors would add a hundredth to a check.
        (void)std::fflush(stdout);
        _exit(status);
    } catch (const std::exception& error) {
        return ibp::complain(ibp::printable(error.what()), ibp::exit_unknown);
    }
}
