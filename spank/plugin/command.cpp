#include "command.h"

#include <thread>

#include "model/variables.h"
#include "os/files.h"
#include "os/syslog.h"
#include "place.h"

namespace ibp {
namespace {

// What the job's own srun would need. An srun has taken one of these out of its environment.
Strings ways_to_the_controller(spank_t spank) {
    const bool in_srun = spank_remote(spank) != 1;
    const auto is_needed = [&](std::string_view name) {
        return one_of(name, {"SLURM_CONF_SERVER", "SLURM_SACK_SOCKET", "SLURM_JWT"}) ||
               (in_srun && name == "SLURM_WORKING_CLUSTER");
    };
    const Strings first = split(in_srun ? read_file("/proc/self/environ", 1 << 24).text : "", '\0');
    return joined(entries_where(is_needed, c_strings(first).data()),
                  entries_where(is_needed, job_environment(spank)));
}

// Passes on to the job what the command says. If it gives no answer, the job `otherwise`.
Findings ask_about_job(const char* subcommand, const JobRequest& job, const Strings& environment,
                       Milliseconds patience, const std::string& otherwise) {
    // Beyond the command's own deadlines, for ending what it has started.
    const Deadline deadline(patience + Milliseconds(10'000));
    Child command({installed_command(), subcommand}, environment);
    command.channel.send_line(keyed::write(job), deadline);
    const ChildResult result = command.finish(deadline);
    if (const auto answer = read_answer(result.output)) {
        write_all(STDERR_FILENO, answer->text);
        return answer->findings;
    }
    if (otherwise.empty()) return {};
    const std::string what =
        otherwise + ", since ib-preflight gave no answer (" + result.failure + ")";
    if (job.launch.plan.raises()) {
        write_all(STDERR_FILENO, "ib-preflight: warning: the job " + what + "\n");
    }
    send_to_syslog({"job " + job.launch.job.job + " " + what, true});
    return {};
}

// The reply has the program's errors.
ChildResult call_slurm(const Strings& words, const std::string& slurm_conf, Milliseconds patience) {
    const auto call = [&] {
        if (!slurm_conf.empty()) set_variable("SLURM_CONF", slurm_conf);
        dup2(channel_fd, STDERR_FILENO);
        execute(words);
    };
    return run_worker(call, Deadline(patience));
}

}  // namespace

Strings judged_variables(spank_t spank) {
    return entries_where(is_for_the_check, job_environment(spank));
}

std::optional<Strings> flags_of_fabric(spank_t spank) {
    int count = 0;
    char** words = nullptr;
    if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || count < 2 ||
        std::string_view(words[1]) != "fabric") {
        return std::nullopt;
    }
    const std::string program = real_path(found_on_path(words[0], job_variable(spank, "PATH")));
    if (program.empty() || program != real_path(installed_command())) return std::nullopt;
    return Strings(words + 2, words + count);
}

Findings check_whole_job(spank_t spank, const JobRequest& job) {
    Strings environment = joined(judged_variables(spank), ways_to_the_controller(spank));
    if (names_an_image(spank)) environment.push_back(image_variable + std::string("=yes"));
    return ask_about_job(
        whole_job_subcommand, job, environment,
        2 * job.launch.plan.settings().fabric_timeout + time_for_a_late_step + time_to_name_nodes,
        "goes on without a check of all its nodes");
}

void follow_up_refusal(spank_t spank, const JobRequest& job) {
    ask_about_job(refused_subcommand, job, ways_to_the_controller(spank),
                  time_for_an_absent_controller + time_to_requeue,
                  job.launch.plan.requeues() > 0 ? "may not have been requeued" : "");
}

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
    if (reply.ok() && !holds(reply.output, "error")) return;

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
