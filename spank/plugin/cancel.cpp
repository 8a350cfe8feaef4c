#include "cancel.h"

#include <thread>

#include "os/child.h"
#include "os/files.h"
#include "os/syslog.h"

namespace ibp {
namespace {

// The reply has the program's errors.
ChildResult call_slurm(const Strings& words, const std::string& slurm_conf, Milliseconds patience) {
    return run_worker(
        [&] {
            if (!slurm_conf.empty()) setenv("SLURM_CONF", slurm_conf.c_str(), 1);
            dup2(channel_fd, STDERR_FILENO);
            const std::vector<char*> argv = c_strings(words);
            execv(argv[0], argv.data());
            const std::string why = error_text(errno);
            write_all(channel_fd, "cannot run " + words[0] + ": " + why);
            _exit(127);
        },
        Deadline(patience));
}

}  // namespace

bool lacks_the_terminal(spank_t spank) {
    return !job_variable(spank, "SLURM_PTY_PORT").empty() &&
           real_path("/proc/self/fd/2") == "/dev/null";
}

void cancel_step(spank_t spank, const std::string& node_name, const std::string& slurm_conf,
                 const std::string& message) {
    // A node that is still launching would miss the signal. Also, thousands may refuse at once and
    // each scancel fetches the whole job table, so the first get time to end the others' wait.
    std::chrono::seconds wait(1);
    for (std::uint32_t node = job_number(spank, S_JOB_NODEID); node > 0; node /= 2) ++wait;
    std::this_thread::sleep_for(wait);
    // In a heterogeneous job this is the leader's id, which stands for all the components.
    const auto leader = to_number<std::uint32_t>(job_variable(spank, "SLURM_JOB_ID"));
    const std::string job = std::to_string(leader.value_or(job_number(spank, S_JOB_ID)));
    const std::string step = job + "." + step_name(spank);
    if (lacks_the_terminal(spank)) {
        call_slurm({IBP_SCONTROL, "notify", job, std::string(trim(message))}, slurm_conf,
                   Milliseconds(5000));
    }
    const ChildResult reply = call_slurm({IBP_SCANCEL, step}, slurm_conf, Milliseconds(30'000));
    // scancel says nothing when it succeeds, and exits 0 after some errors.
    if (reply.failure.empty() && reply.output.find("error") == std::string::npos) return;

    const std::string said = printable(trim(reply.output).substr(0, 200));
    const std::string why = "scancel failed (" + (said.empty() ? reply.failure : said) + ")";
    write_all(STDERR_FILENO, "ib-preflight: " + printable(node_name) + ": " + why +
                                 ", so the tasks on other nodes may wait for ever; end them with "
                                 "`scancel " +
                                 step + "`\n");
    send_to_syslog(
        {"step " + step + " was refused here and may hang on other nodes: " + why, true});
}

}  // namespace ibp
