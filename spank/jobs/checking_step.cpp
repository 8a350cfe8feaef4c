#include "jobs/checking_step.h"

#include <thread>

#include "jobs/exit_hook.h"
#include "jobs/job_record.h"
#include "jobs/plugstack.h"
#include "jobs/whole_job.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr int fewest_steps_to_spare_one = 100;
constexpr Milliseconds time_to_ask_for_retests(10'000);

// Of the step that is to be tested, or else of the job. Empty if the controller does not say.
Strings nodes_to_check(const JobRequest& job) {
    const std::string which =
        job.step.empty() ? "--jobs=" + (job.batch_job.empty() ? job.launch.job.job : job.batch_job)
                         : "--steps=" + job.step;
    return nodes_in_queue(which, Deadline(time_to_name_nodes));
}

// None of the job's SLURM_ and SRUN_ variables is set here, so they cannot shape this step. Given
// no numbers, srun starts one task on each node of the job.
ChildResult run_step(const JobRequest& job, Deadline deadline) {
    const Plan& plan = job.launch.plan;
    Strings options{"--label", "--jobid=" + job.launch.job.job};
    if (job.components > 1) {
        set_variable("SLURM_HET_SIZE", std::to_string(job.components));
        options.push_back("--het-group=0-" + std::to_string(job.components - 1));
    }
    if (!job.step.empty()) {
        const Strings nodes = nodes_to_check(job);
        if (nodes.empty()) return {"", -1, "squeue does not list the step"};
        extend(options,
               {"--nodelist=" + fold_hosts(nodes), "--nodes=" + std::to_string(nodes.size())});
    }
    if (plan.picked) set_variable("IB_PREFLIGHT", name_of(plan.mode));
    set_variable(job_name_variable, job.batch_job);
    set_variable(checked_node_variable, job.launch.job.node);
    Strings flags{"--format=json", "--for-launch=" + name_of(plan.mode)};
    if (plan.whole_job() != WholeJob::fabric) {
        options.emplace_back("--mpi=none");
        flags.emplace_back("--no-traffic");
    }
    return ask_slurm(command_for_ranks(options, flags), deadline);
}

// A batch job can afford to wait for the controller, and for a prolog on its other nodes.
Findings findings_of_nodes(const JobRequest& job) {
    const Deadline patience(job.batch_job.empty() ? Milliseconds(0) : time_for_a_late_step);
    while (true) {
        const ChildResult step =
            run_step(job, Deadline(job.launch.plan.settings().fabric_timeout + Milliseconds(5000)));
        StepReports reports = reports_in(step.output, step.ok() ? Strings() : nodes_to_check(job));
        const bool controller_is_away = !reports.any_came && is_passing_trouble(step);
        const bool prolog_may_run =
            step.timed_out && !slurm_setting(job.slurm_conf, "prolog").empty();
        if ((!controller_is_away && !prolog_may_run) ||
            is_refused(job.launch.plan, reports.findings) || patience.passed()) {
            add_silence(reports, step);
            return reports.findings;
        }
        std::this_thread::sleep_for(Milliseconds(3000));
    }
}

}  // namespace

bool steps_are_scarce(const JobRequest& job) {
    return to_number<int>(slurm_setting(job.slurm_conf, "maxstepcount"))
               .value_or(fewest_steps_to_spare_one) < fewest_steps_to_spare_one;
}

Answer check_all_nodes(const JobRequest& job) {
    const Plan& plan = job.launch.plan;
    if (plan.settings().whole_job == WholeJob::automatic && plan.whole_job() == WholeJob::nodes &&
        steps_are_scarce(job)) {
        return {};
    }
    const Findings findings = joined(job.findings, findings_of_nodes(job));
    send_to_syslog(whole_job_log(findings, job.launch));
    ask_for_retests(job, findings, Deadline(time_to_ask_for_retests));
    return whole_job_answer(findings, job.launch);
}

std::optional<Findings> run_last_test(JobRequest job, Deadline deadline) {
    job.launch.plan.configuration.settings.whole_job = WholeJob::fabric;
    set_variable(purpose_variable, last_test_event);
    const ChildResult step = run_step(job, deadline);
    const auto is_of_a_link = [](const Finding& finding) {
        return needs_traffic(finding.code) && finding.code != Code::peer_silent &&
               finding.code != Code::ports_differ;
    };
    const Findings faults = filtered(reports_in(step.output, {}).findings, is_of_a_link);
    return step.ok() || !faults.empty() ? std::optional(faults) : std::nullopt;
}

void ask_for_retests(const JobRequest& job, const Findings& findings, Deadline deadline) {
    Nodes suspects;
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::failure && scope_of(finding.code) == Scope::link) {
            suspects.merge(nodes_in(finding.nodes));
        }
    }
    if (suspects.empty() || !job.launch.plan.drains()) return;
    set_variable(purpose_variable, retest_word);
    set_variable(job_name_variable, is_refused(job.launch.plan, findings) ? job.batch_job : "");
    // A step that names its nodes can have only one component of a heterogeneous job.
    const std::string& id = job.launch.job.job;
    const auto complain = [&](const Nodes& nodes, const std::string& why) {
        send_to_syslog(
            {"job " + id + " could not ask for a retest of " + folded(nodes) + ": " + why, true});
    };
    std::vector<Nodes> parts{suspects};
    if (job.components > 1) {
        const QueuedJob queued = look_up_job(id, ask_slurm, deadline);
        if (!queued.error.empty()) return complain(suspects, queued.error);
        parts = mapped(queued.components, [](auto& part) { return nodes_in(part["NodeList"]); });
        set_variable("SLURM_HET_SIZE", std::to_string(job.components));
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
        Nodes nodes;
        for (const std::string& node : parts[part]) {
            if (suspects.count(node) > 0) nodes.insert(node);
        }
        if (nodes.empty()) continue;
        Strings options{"--mpi=none", "--jobid=" + id, "--chdir=/", "--nodelist=" + folded(nodes),
                        "--nodes=" + std::to_string(nodes.size())};
        if (job.components > 1) options.push_back("--het-group=" + std::to_string(part));
        const ChildResult step = ask_slurm(command_for_ranks(options, {"--no-traffic"}), deadline);
        if (!step.ok()) complain(nodes, complaint_of(step));
    }
}

}  // namespace ibp
