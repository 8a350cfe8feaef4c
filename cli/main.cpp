#include "commands.h"
#include "console.h"

namespace ibp {
namespace {

int dispatch(const Strings& arguments) {
    if (!arguments.empty() && arguments[0] == probe_subcommand) {
        serve_probe({arguments.begin() + 1, arguments.end()});
    }

    const auto parsed = parse_options(arguments, IBP_VERSION_TEXT);
    if (const auto* code = std::get_if<ExitCode>(&parsed)) return *code;
    const auto& options = std::get<Options>(parsed);
    if (options.subcommand == "run") return run_command(options);
    if (options.subcommand == "health") return health_command(options);
    if (options.subcommand == "summary") return summary_command(options);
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
