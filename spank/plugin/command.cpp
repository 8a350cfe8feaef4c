#include "command.h"

#include <dlfcn.h>

#include "model/variables.h"
#include "os/files.h"
#include "os/syslog.h"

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

// Beside the plugin, wherever the installed tree went; as configured if the plugin was moved alone.
std::string beside_plugin(const char* relative, const char* configured) {
    static const int in_plugin = 0;
    Dl_info self{};
    dladdr(&in_plugin, &self);
    return installed_program(self.dli_fname != nullptr ? self.dli_fname : "", relative, configured);
}

std::string installed_command() { return beside_plugin(IBP_COMMAND_FROM_PLUGIN, IBP_COMMAND); }

// Passes on to the job what the command says. If it gives no answer, the job `otherwise`.
Findings ask_about_job(const char* subcommand, const JobRequest& job, const Strings& environment,
                       Milliseconds patience, const std::string& otherwise) {
    // Beyond the command's own deadlines, for ending what it has started.
    const Deadline deadline(patience + Milliseconds(10'000));
    Child command({installed_command(), subcommand}, environment);
    command.channel.send_line(keyed::write(job).dump(), deadline);
    const ChildResult result = command.finish(deadline);
    if (const auto answer = read_answer(result.output)) {
        write_all(STDERR_FILENO, answer->text);
        return answer->findings;
    }
    if (otherwise.empty()) return {};
    const std::string what =
        otherwise + ", since ib-preflight gave no answer (" + result.failure + ")";
    if (job.launch.plan.raises())
        write_all(STDERR_FILENO, "ib-preflight: warning: the job " + what + "\n");
    send_to_syslog({"job " + job.launch.job.job + " " + what, true});
    return {};
}

}  // namespace

std::string installed_launch() { return beside_plugin(IBP_LAUNCH_FROM_PLUGIN, IBP_LAUNCH); }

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

Findings check_whole_job(spank_t spank, const JobRequest& job) {
    return ask_about_job(whole_job_subcommand, job, judged_variables(spank),
                         job.launch.plan.settings().fabric_timeout,
                         "goes on without a check of all its nodes");
}

void follow_up_refusal(const JobRequest& job) {
    ask_about_job(refused_subcommand, job, {}, time_to_requeue,
                  job.launch.plan.settings().requeue > 0 ? "may not have been requeued" : "");
}

}  // namespace ibp
