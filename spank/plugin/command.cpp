#include "command.h"

#include <dlfcn.h>

#include "model/variables.h"
#include "os/files.h"

namespace ibp {
namespace {

// As slurmstepd will find it.
std::string found_on_path(const std::string& program, const std::string& path) {
    if (contains(program, '/')) return program;
    for (const std::string& folder : nonempty_pieces(path, ':')) {
        if (exists(folder + "/" + program)) return folder + "/" + program;
    }
    return "";
}

}  // namespace

// Beside the plugin, wherever the installed tree went; as configured if the plugin was moved alone.
std::string installed_command() {
    static const int in_plugin = 0;
    Dl_info self{};
    dladdr(&in_plugin, &self);
    const std::string plugin = real_path(self.dli_fname != nullptr ? self.dli_fname : "");
    const std::string beside = plugin.substr(0, plugin.rfind('/') + 1) + IBP_COMMAND_FROM_PLUGIN;
    return !plugin.empty() && exists(beside) ? beside : IBP_COMMAND;
}

ChildResult ask_command(const char* subcommand, const LaunchRequest& request,
                        const Strings& environment, Milliseconds patience) {
    return Child({installed_command(), subcommand, write_launch_request(request)}, environment)
        .finish(Deadline(patience));
}

Strings judged_variables(spank_t spank) {
    Strings environment;
    for (char** entry = job_environment(spank); entry != nullptr && *entry != nullptr; ++entry) {
        if (is_for_the_check(*entry)) environment.emplace_back(*entry);
    }
    return environment;
}

bool runs_fabric(spank_t spank) {
    int count = 0;
    char** words = nullptr;
    if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || count < 2 ||
        std::strcmp(words[1], "fabric") != 0) {
        return false;
    }
    const std::string program = real_path(found_on_path(words[0], job_variable(spank, "PATH")));
    return !program.empty() && program == real_path(installed_command());
}

}  // namespace ibp
