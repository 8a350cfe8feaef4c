// What is done as the job's user, on each node of a step that has ended badly.

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "jobs/checking_step.h"
#include "jobs/exit_hook.h"
#include "jobs/job_record.h"
#include "jobs/serve.h"
#include "jobs/whole_job.h"
#include "judge/health/interruptions.h"
#include "os/files.h"
#include "os/identity.h"
#include "probe/probe.h"

namespace ibp {
namespace {

// Longer than another node takes between reading the comment and writing it.
constexpr Milliseconds time_for_a_rivals_claim(1000);
constexpr Milliseconds time_after_the_test(4000);
constexpr const char* claim_cause = "retries ran out";

// Records the event, and tells when it was first recorded, unless that is now. Of several processes
// that do so at once, one finds its own line first.
std::optional<std::int64_t> earlier_record_of(const std::string& event, const Fd& events) {
    record_event(events, event);
    std::string text(1 << 20, '\0');
    const std::string start = "\n" + event + " by ";
    if (pread(events.get(), text.data(), text.size(), 0) <= 0) return std::nullopt;
    const std::size_t first = text.find(start);
    if (first == text.find(start + std::to_string(getpid()) + " ")) return std::nullopt;
    return std::strtoll(text.c_str() + text.find(' ', first + start.size()), nullptr, 10);
}

// A running job's comment, which is all that its nodes have in common.
class SharedComment {
public:
    // The id of an array's last task also stands for the whole array.
    SharedComment(const std::string& id, Deadline deadline) {
        const ChildResult jobs =
            ask_slurm({"squeue", "-arh", "-t", "running", "--jobs=" + id, "-o", "%A %i"}, deadline);
        for (const std::string& line : split(jobs.output, '\n')) {
            const Strings words = split(line, ' ');
            if (words.size() == 2 && words[0] == id) name_ = words[1];
        }
    }

    // Nothing once the job has ended, when Slurm lets nobody change it.
    std::optional<JobComment> read(Deadline deadline) const {
        return name_.empty() ? std::nullopt : comment_of(name_, ask_slurm, deadline);
    }
    bool write(const JobComment& comment, Deadline deadline) const {
        const std::string text = comment.causes.empty() ? comment.own : comment.text();
        return ask_slurm({"scontrol", "update", "JobId=" + name_, "Comment=" + text}, deadline)
            .ok();
    }

private:
    std::string name_;
};

class Aftermath {
public:
    Aftermath(const FailedStep& step, const Request& request) : step_(step), request_(request) {}

    void go_through(const LinkMarks& marks) {
        Plan plan = request_.plan;
        Settings& settings = plan.configuration.settings;
        settings.probe = std::min(settings.probe, Depth::quick);
        ProbeOptions options;
        options.counters = true;
        const Facts facts = gather(plan, std::nullopt, options, Deadline(deadline_.left() * 3 / 4));
        if (settings.ignores(Code::link_interrupted)) return;
        const std::vector<Interruption> found = interruptions_since(marks, facts);
        if (!found.empty()) return tell_of(found);
        if (!plan.raises() || !retries_ran_out(marks, facts)) return;
        for (const auto& [name, value] : marks.variables) {
            if (contains(job_variables, name)) set_variable(name, value);
        }
        if (!leaves_it_to_the_last_test(marks.time)) write_all(channel_fd, retest_word);
    }

    // Slurm kills all that is left of a batch step once this returns. That would be the srun
    // through which the other nodes' lines reach the job's output.
    void outlast_srun() const {
        while (step_.killed_script > 1 && kill(-step_.killed_script, 0) == 0 &&
               !deadline_.passed()) {
            std::this_thread::sleep_for(Milliseconds(50));
        }
    }

private:
    std::string key_of(const std::string& event) const { return request_.job.job + " " + event; }

    // Thousands of nodes may have seen the same, and the first save the others their turn.
    void let_lower_nodes_go_first() const {
        Milliseconds wait(0);
        for (std::uint32_t node = step_.node_index; node > 0; node /= 2) wait += Milliseconds(200);
        std::this_thread::sleep_for(std::min(wait, deadline_.left() / 2));
    }

    void tell_of(const std::vector<Interruption>& found) const {
        write_all(channel_fd, look_word);
        Findings news;
        std::string lines;
        for (const auto& [finding, event] : found) {
            if (earlier_record_of(key_of(event), step_.events)) continue;
            news.push_back(finding);
            lines += "ib-preflight: " + request_.job.node + ": " + finding.message + " [" +
                     finding.code_name() + "]\n";
        }
        if (news.empty()) return;
        send_to_syslog({syslog_line(request_.job, request_.plan.mode, "failed", news, {}), true});
        if (!request_.plan.raises()) return;
        write_all(STDERR_FILENO, lines);
        let_lower_nodes_go_first();
        const SharedComment shared(request_.job.job, deadline_);
        auto comment = shared.read(deadline_);
        const std::string cause = name_of(Code::link_interrupted) + " on ";
        if (!comment || starts_with(comment->causes, cause)) return;
        comment->causes = cause + request_.job.node;
        shared.write(*comment, deadline_);
    }

    // One node tests for the job: the last to write its claim, among those that found none. False
    // if no test of the job's links comes after this step's launch.
    bool leaves_it_to_the_last_test(std::int64_t launched) const {
        const JobRequest job{request_, environment_value("SLURM_CONF")};
        if (request_.plan.held_back_by_typo() || steps_are_scarce(job)) return false;
        let_lower_nodes_go_first();
        const SharedComment shared(request_.job.job, deadline_);
        const auto before = shared.read(deadline_);
        if (!before) return false;
        // The test's step has each node record it, so only now is a cleared claim sure to show.
        const auto tested = earlier_record_of(key_of(last_test_event), step_.events);
        if (tested) return *tested > launched;
        if (starts_with(before->causes, claim_cause) ||
            starts_with(before->causes, name_of(Code::link_interrupted))) {
            return true;
        }
        JobComment claim = *before;
        claim.causes = claim_cause + (" on " + request_.job.node + ", which tests the links");
        if (!shared.write(claim, deadline_)) return false;
        std::this_thread::sleep_for(time_for_a_rivals_claim);
        if (shared.read(for_traffic_).value_or(claim).causes != claim.causes) return true;

        const auto faults = run_last_test(job, Deadline(for_traffic_.left() - time_after_the_test));
        if (faults && !faults->empty()) tell_of_links(job, *faults);
        auto after = shared.read(for_traffic_);
        if (after && after->causes == claim.causes) {
            after->causes = !faults || faults->empty()
                                ? before->causes
                                : faults->front().code_name() + " on " + faults->front().nodes;
            shared.write(*after, for_traffic_);
        }
        return faults.has_value();
    }

    void tell_of_links(const JobRequest& job, const Findings& faults) const {
        send_to_syslog(whole_job_log(faults, request_, "failed"));
        Findings warnings = faults;
        for (Finding& warning : warnings) {
            warning.severity = Severity::warning;
            warning.message = "after this step failed, " + warning.message;
        }
        Request told = request_;
        told.audience.asked = true;
        told.plan.complaint.clear();
        write_all(STDERR_FILENO, job_message(told, warnings));
        ask_for_retests(job, faults, for_traffic_);
    }

    const FailedStep& step_;
    const Request& request_;
    const Deadline deadline_{std::min(request_.plan.settings().timeout, time_for_a_failed_step)};
    const Deadline for_traffic_{
        std::min(request_.plan.settings().fabric_timeout, time_for_a_failed_step)};
};

}  // namespace

int look_back_on(const FailedStep& step) {
    fcntl(channel_fd, F_SETFD, FD_CLOEXEC);
    // The srun that would have read it may be gone.
    (void)std::signal(SIGPIPE, SIG_IGN);
    Channel plugin{Fd(channel_fd)};
    const Deadline patience(std::chrono::minutes(1));
    const auto request = keyed::parse<Request>(plugin.read_line(patience).value_or(""));
    const auto marks = keyed::parse<LinkMarks>(plugin.read_line(patience).value_or(""));
    if (!request || !marks) return 2;
    Aftermath aftermath(step, *request);
    aftermath.go_through(*marks);
    aftermath.outlast_srun();
    return 0;
}

}  // namespace ibp
