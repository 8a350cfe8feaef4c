#include <fcntl.h>

#include "commands.h"
#include "console.h"
#include "launch/handover.h"

namespace ibp {
namespace {

// The hidden subcommands, which answer on channel_fd.
bool serve(const Strings& arguments) {
    if (arguments.empty() || fcntl(channel_fd, F_GETFD) < 0) return false;
    const Strings rest(arguments.begin() + 1, arguments.end());
    if (serve_plugin(arguments[0], rest)) return true;
    return arguments[0] == worker_subcommand && serve_probe(rest);
}

int dispatch(const Strings& arguments) {
    if (serve(arguments)) return exit_pass;
    if (!arguments.empty() && arguments[0] == "--internal-slurm-prolog") {
        return slurm_prolog_command({arguments.begin() + 1, arguments.end()});
    }

    const auto parsed = parse_options(arguments, IBP_VERSION_TEXT);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    const auto& options = std::get<Options>(parsed);
    if (options.subcommand == "run") return run_command(options);
    if (options.subcommand == "fabric") return fabric_command(options);
    if (options.subcommand == "health") return health_command(options);
    if (options.subcommand == "summary") return summary_command(options);
    if (options.subcommand == "explain") return explain_command(options);
    if (options.subcommand == "capture") return capture_command(options);
    if (options.subcommand == "config") return config_command(options);
    return check_command(options);
}

}  // namespace
}  // namespace ibp

int main(int argc, char** argv) {
    try {
        return ibp::dispatch({argv + std::min(argc, 1), argv + argc});
    } catch (const std::exception& error) {
        return ibp::complain(ibp::printable(error.what()), ibp::exit_unknown);
    }
}
