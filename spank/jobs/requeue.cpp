// The job is never held. A requeued job is pending at once, so its excluded nodes can be changed,
// and yet it cannot start again while this process keeps its batch step alive. If this is killed
// on the way, the job has either failed or is back in the queue.

#include "jobs/requeue.h"

#include <random>
#include <thread>

#include "jobs/elsewhere.h"

namespace ibp {
namespace {

// A reason follows these words once it is decided that the job does not move.
constexpr const char* undecided = "waiting for a repair";

Nodes with(Nodes nodes, const Nodes& more) {
    nodes.insert(more.begin(), more.end());
    return nodes;
}

Strings update(const JobRecord& job, const std::string& change) {
    return {"scontrol", "update", "JobId=" + job.id, change};
}

class RefusedJob {
public:
    RefusedJob(const JobRequest& job, const AskAboutJob& ask)
        : ask_(ask),
          id_(job.batch_job),
          most_moves_(job.launch.plan.requeues()),
          deadline_(most_moves_ > 0 ? time_for_an_absent_controller : time_to_requeue) {
        std::map<std::string, Nodes> causes;
        for (const Finding& finding : job.findings) {
            if (!refuses(job.launch.plan, finding)) continue;
            faults_.push_back(finding);
            causes[finding.code_name()].merge(nodes_in(finding.nodes));
            broken_.merge(nodes_in(finding.nodes));
        }
        const auto in_words = [](auto& one) { return one.first + " on " + folded(one.second); };
        causes_ = join(mapped(causes, in_words), ", ").substr(0, 200);
    }

    std::string follow_up() {
        ran_ = look_up_job(id_, ask_, deadline_);
        if (!ran_.error.empty()) {
            return most_moves_ == 0 ? "" : "was not requeued, since " + ran_.error;
        }
        state_ = ran_.comment;
        state_.causes = causes_;
        state_.remark.clear();
        state_.most_moves = most_moves_;
        if (most_moves_ == 0) {
            if (state_.own.empty()) save({"", causes_});
            return "";
        }
        // The comment is written first, as if the job will wait, so that every run counts.
        std::string obstacle = why_it_fails();
        if (obstacle.empty() && !save(waiting(""))) {
            count_by_restarts();
            obstacle = why_it_fails();
        }
        return obstacle.empty() ? requeue() : give_up(obstacle);
    }

private:
    ChildResult ask(const Strings& command) const { return ask_(command, deadline_); }

    bool save(const JobComment& comment) const {
        return ask(update(ran_.components[0], "Comment=" + comment.text())).ok();
    }

    std::string give_up(const std::string& obstacle) {
        state_.remark = "not requeued, since " + obstacle;
        save(state_);
        return "was " + state_.remark;
    }

    // Slurm's own count includes preemptions, so it serves only where the comment cannot hold ours.
    void count_by_restarts() {
        const auto restarts = static_cast<int>(ran_.components[0].number("Restarts"));
        state_.moves = std::min(restarts, most_moves_);
        state_.waits = restarts - state_.moves;
    }

    bool has_fault(Scope scope) const {
        return any(faults_, [&](const Finding& fault) { return scope_of(fault.code) == scope; });
    }

    std::string why_it_fails() const {
        const JobRecord& leader = ran_.components[0];
        if (leader["Requeue"] == "0") return "it does not allow that (--no-requeue)";
        if (leader["CronJob"] == "Yes") return "scrontab starts it again at its next time";
        if (has_fault(Scope::job)) return "the fault is in its own settings";
        for (const JobRecord& job : ran_.components) {
            if (has_pool(job) || has_fault(Scope::fabric)) continue;
            for (const std::string& node : nodes_in(job["ReqNodeList"])) {
                if (broken_.count(node) > 0) return "it demands " + node + " (--nodelist)";
            }
        }
        if (state_.waits >= most_waits) return "it has waited for a repair for a week";
        if (any(faults_, [](const Finding& fault) { return !fault.expects_repair; }) &&
            !plan_move(ran_).obstacle.empty()) {
            return "it cannot move, and nothing shows that a repair would give it RDMA here";
        }
        return "";
    }

    JobComment waiting(const std::string& reason) const {
        JobComment comment = state_;
        ++comment.waits;
        comment.remark = undecided + (reason.empty() ? "" : ", since " + reason);
        return comment;
    }

    Nodes excluded_by_user(const JobRecord& job) const {
        return without(nodes_in(job["ExcNodeList"]), state_.excluded);
    }

    // On a running job this changes nothing, but a federation or a job_submit plugin answers first.
    std::string why_slurm_would_refuse_a_move() const {
        const JobRecord& leader = ran_.components[0];
        const ChildResult result = ask(update(
            leader, "ExcNodeList=" + folded(with(nodes_in(leader["ExcNodeList"]), broken_))));
        if (result.ok() || holds(complaint_of(result), "no longer pending")) return "";
        return "Slurm refuses to exclude nodes (" + replaced(complaint_of(result), ";", ",") + ")";
    }

    struct Move {
        std::string obstacle;
        Nodes excluded = {};  // by us
        Nodes outside_pool = {};
    };

    Move plan_move(const QueuedJob& queued) const {
        if (has_fault(Scope::fabric)) return {"the fault is in the fabric, not in a node"};
        if (state_.moves >= most_moves_) return {"it has moved " + counted(state_.moves, "time")};
        Move move{"", with(state_.excluded, broken_)};
        Nodes drained;
        for (std::size_t i = 0; i < ran_.components.size(); ++i) {
            const JobRecord& job = ran_.components[i];
            Elsewhere elsewhere = look_elsewhere(with(excluded_by_user(job), move.excluded), job,
                                                 queued.components.at(i), ask_, deadline_);
            if (!elsewhere.can_move) {
                return {"too few other nodes are in service", {}, elsewhere.outside_pool};
            }
            drained.merge(elsewhere.out_of_service);
            move.outside_pool.merge(elsewhere.outside_pool);
        }
        move.excluded = without(move.excluded, drained);
        return move;
    }

    ChildResult exclude(const Move& move) const {
        for (const JobRecord& job : ran_.components) {
            const Nodes nodes = with(excluded_by_user(job), move.excluded);
            if (nodes == nodes_in(job["ExcNodeList"])) continue;
            ChildResult result = ask(update(
                job,
                "ExcNodeList=" + folded(has_pool(job) ? with(nodes, move.outside_pool) : nodes)));
            if (!result.ok()) return result;
        }
        return {};
    }

    std::string requeue() {
        const std::string refusal = why_slurm_would_refuse_a_move();
        // Without that word, Slurm would bring back a job that has just been cancelled.
        const ChildResult requeued = ask({"scontrol", "requeue", "Incomplete", id_});
        deadline_ = Deadline(time_to_requeue);
        // It may be pending although scontrol gave up waiting.
        QueuedJob queued = look_up_job(id_, ask_, deadline_);
        const bool known = queued.components.size() == ran_.components.size();
        if (known ? queued.components[0]["Restarts"] == ran_.components[0]["Restarts"]
                  : !requeued.ok()) {
            const std::string failure = "scontrol failed (" + complaint_of(requeued) + ")";
            if (!known) return "may not have been requeued, since " + failure;
            return give_up(requeued.ok() ? "it had been ended" : failure);
        }
        Move move = refusal.empty() ? plan_move(known ? queued : ran_) : Move{refusal};
        if (move.obstacle.empty()) {
            const ChildResult excluded = exclude(move);
            if (excluded.ok()) return record_move(move);
            move.obstacle = "scontrol failed (" + replaced(complaint_of(excluded), ";", ",") + ")";
            move.excluded.clear();
        }
        return wait(move);
    }

    std::string record_move(const Move& move) {
        ++state_.moves;
        state_.excluded = move.excluded;
        save(state_);
        return "was requeued (" + std::to_string(state_.moves) + " of " +
               std::to_string(most_moves_) + "), and will run again without " + folded(broken_) +
               "; do not submit it again";
    }

    // The waits are varied, so that the jobs which one fault has stopped do not return together.
    std::string wait(const Move& stay) {
        JobComment comment = waiting(stay.obstacle);
        std::random_device random;
        const std::chrono::seconds length = length_of_wait(comment.waits);
        const auto seconds = std::uniform_int_distribution<std::int64_t>(
            length.count() / 2, length.count() * 3 / 2)(random);
        for (const JobRecord& job : ran_.components) {
            if (seconds > 0) ask(update(job, "StartTime=now+" + std::to_string(seconds)));
        }
        if (exclude(stay).ok()) comment.excluded.clear();
        save(comment);
        return "was requeued (wait " + std::to_string(comment.waits) +
               "), and waits for a repair of " + folded(broken_) + ", since " + stay.obstacle +
               "; do not submit it again";
    }

    const AskAboutJob& ask_;
    std::string id_;
    int most_moves_;
    Deadline deadline_;
    Findings faults_;
    Nodes broken_;
    std::string causes_;
    QueuedJob ran_;
    JobComment state_;
};

}  // namespace

std::string requeue_refused_job(const JobRequest& job, const AskAboutJob& ask) {
    return RefusedJob(job, ask).follow_up();
}

void lift_exclusion(const std::string& id, const std::string& node, bool found_fit,
                    const AskAboutJob& ask, Deadline deadline) {
    // Another node may write back a list that it read earlier, so the last change is looked at
    // again.
    for (bool ours = false; !deadline.passed(); std::this_thread::sleep_for(Milliseconds(1000))) {
        const QueuedJob job = look_up_job(id, ask, deadline);
        if (!job.error.empty()) return;
        // A node that refuses the job a second time has a fault that root cannot see.
        if (found_fit && job.comment.moves > 1) return;
        if (starts_with(job.comment.remark, "not requeued")) return;
        if (job.components[0]["JobState"] == "RUNNING" || job.comment.remark == undecided) continue;
        ours = ours || job.comment.excluded.count(node) > 0;
        bool changed = false;
        for (const JobRecord& component : job.components) {
            Nodes excluded = nodes_in(component["ExcNodeList"]);
            if (ours && excluded.erase(node) > 0) {
                changed = ask(update(component, "ExcNodeList=" + folded(excluded)), deadline).ok();
            }
        }
        if (!changed) return;
        JobComment comment = job.comment;
        comment.excluded.erase(node);
        ask(update(job.components[0], "Comment=" + comment.text()), deadline);
    }
}

}  // namespace ibp
