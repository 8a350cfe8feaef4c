// The job is never held. A requeued job is pending at once, so its excluded nodes can be changed,
// and yet it cannot start again while this process keeps its batch step alive. If this is killed
// on the way, the job has either failed or is back in the queue.

#include "jobs/requeue.h"

#include <map>
#include <set>

#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::string_view comment_start = "ib-preflight: ";
constexpr std::string_view requeue_mark = "; requeue ";

using Nodes = std::set<std::string>;

Nodes nodes_in(const std::string& list) {
    const Strings hosts = hosts_in(list);
    return {hosts.begin(), hosts.end()};
}

std::string folded(const Nodes& nodes) { return fold_hosts({nodes.begin(), nodes.end()}); }

// A job, or one component of a heterogeneous job, as `scontrol show job` has it.
struct JobRecord {
    std::string id;
    std::map<std::string, std::string> fields = {};
    std::string comment = {};

    std::string operator[](const std::string& key) const {
        const auto found = fields.find(key);
        return found == fields.end() || found->second == "(null)" ? "" : found->second;
    }
};

JobRecord read_record(const std::string& id, const std::string& text) {
    JobRecord record{id};
    for (const std::string& line : nonempty_pieces(text, '\n')) {
        // The job's name is the user's text. Their other text follows every field that is needed.
        if (starts_with(line, "JobId=")) continue;
        if (starts_with(line, "Comment=")) record.comment = line.substr(line.find('=') + 1);
        for (const std::string& word : split(line, ' ')) {
            const std::size_t equals = word.find('=');
            if (equals == std::string::npos) continue;
            record.fields.emplace(word.substr(0, equals), word.substr(equals + 1));
        }
    }
    return record;
}

// Slurm's own count includes preemptions and a job's own requeues, so it serves only where the
// comment cannot hold ours.
int requeues_used(const JobRecord& job, bool comment_is_ours) {
    const int restarts = to_number<int>(job["Restarts"]).value_or(0);
    if (!comment_is_ours) return restarts;
    const std::size_t mark = job.comment.find(requeue_mark);
    if (mark == std::string::npos) return 0;
    const std::string count = split(job.comment.substr(mark + requeue_mark.size()), ' ')[0];
    return std::min(restarts, to_number<int>(count).value_or(restarts));
}

class RefusedJob {
public:
    RefusedJob(const JobRequest& job, const AskAboutJob& ask)
        : ask_(ask),
          // An array's own id would requeue all of its tasks.
          id_(job.array_task.empty() ? job.launch.job.job : job.array_task),
          component_count_(job.components),
          allowed_(job.launch.plan.configuration.problems.empty()
                       ? job.launch.plan.settings().requeue
                       : 0) {
        for (const Finding& finding : job.findings) {
            if (!refuses(job.launch.plan, finding)) continue;
            for (const std::string& node : hosts_in(finding.nodes)) {
                causes_[finding.code_name()].insert(node);
                broken_.insert(node);
            }
        }
    }

    std::string follow_up() {
        if (const std::string failure = look_up(); !failure.empty()) {
            return allowed_ == 0 ? "" : "was not requeued, since " + failure;
        }
        const JobRecord& leader = components_[0];
        comment_is_ours_ = leader.comment.empty() || starts_with(leader.comment, comment_start);
        if (allowed_ == 0) {
            comment("");
            return "";
        }
        const int used = requeues_used(leader, comment_is_ours_);
        const std::string nth = std::to_string(used + 1) + " of " + std::to_string(allowed_);
        std::string obstacle = why_not(used);
        if (obstacle.empty() && !comment(std::string(requeue_mark) + nth)) {
            obstacle = why_not(requeues_used(leader, false));
        }
        if (obstacle.empty()) return requeue(nth);
        comment("; not requeued, since " + obstacle);
        return "was not requeued, since " + obstacle;
    }

private:
    std::string requeue(const std::string& nth) {
        // Without that word, Slurm would bring back a job that has just been cancelled.
        const ChildResult requeued = ask_({"scontrol", "requeue", "Incomplete", id_});
        // Only a pending job takes this. It may be pending although scontrol gave up waiting.
        const ChildResult excluded = exclude_broken_nodes();
        const std::string done = "was requeued (" + nth + "), ";
        if (excluded.ok()) {
            return done + "and will run again without " + folded(broken_) +
                   "; do not submit it again";
        }
        if (!requeued.ok()) {
            const std::string why = ", since scontrol failed (" + complaint_of(requeued) + ")";
            comment(std::string(requeue_mark) + nth + " was not confirmed" + why);
            return "may not have been requeued" + why;
        }
        const std::string restarts = components_[0]["Restarts"];
        if (look_up().empty() && components_[0]["Restarts"] == restarts) {
            comment("; not requeued, since it had been ended");
            return "was not requeued, since it had been ended";
        }
        return done + "but may run on " + folded(broken_) + " again, since scontrol failed (" +
               complaint_of(excluded) + ")";
    }

    std::string look_up() {
        components_.clear();
        for (int i = 0; i < std::max(component_count_, 1); ++i) {
            const std::string id = component_count_ > 1 ? id_ + "+" + std::to_string(i) : id_;
            const ChildResult result = ask_({"scontrol", "show", "job", id});
            if (!result.ok()) return "scontrol failed (" + complaint_of(result) + ")";
            components_.push_back(read_record(id, result.output));
        }
        return "";
    }

    // False if the comment is the user's, or could not be set.
    bool comment(const std::string& ending) {
        Strings causes;
        for (const auto& [code, nodes] : causes_) causes.push_back(code + " on " + folded(nodes));
        const std::string text =
            std::string(comment_start) + join(causes, ", ").substr(0, 600) + ending;
        return comment_is_ours_ &&
               ask_({"scontrol", "update", "JobId=" + components_[0].id, "Comment=" + text}).ok();
    }

    std::string why_not(int used) const {
        if (components_[0]["Requeue"] == "0") return "it does not allow that (--no-requeue)";
        if (used >= allowed_) {
            return "it has been requeued " + counted(static_cast<std::size_t>(used), "time");
        }
        Nodes all;
        for (const JobRecord& component : components_) all.merge(nodes_in(component["NodeList"]));
        for (const auto& [name, nodes] : causes_) {
            const Code code = parse_code(name).value_or(Code::probe_crashed);
            if (scope_of(code) == Scope::fabric) return "the fault is in the fabric, not in a node";
            if (scope_of(code) == Scope::job) return "the fault is in its own settings";
            // Of two nodes that cannot reach each other, one may well be the only one at fault.
            const bool pair = all.size() == 2 && scope_of(code) == Scope::link;
            if (all.size() > 1 && nodes == all && !pair) return "all of its nodes have this fault";
        }
        for (const JobRecord& component : components_) {
            if (std::string why = why_it_could_not_run(component); !why.empty()) return why;
        }
        return "";
    }

    std::string why_it_could_not_run(const JobRecord& job) const {
        for (const std::string& node : nodes_in(job["ReqNodeList"])) {
            if (broken_.count(node) > 0) return "it demands " + node + " (--nodelist)";
        }
        const ChildResult result = ask_({"sinfo", "-h", "-p", job["Partition"], "-o", "%N"});
        Nodes left = nodes_in(join(nonempty_pieces(result.output, '\n'), ","));
        // PrivateData can keep the nodes from users, and that must not cost the job its run.
        if (!result.ok() || left.empty()) return "";
        for (const std::string& node : to_exclude(job)) left.erase(node);
        if (left.size() >= nodes_in(job["NodeList"]).size()) return "";
        return "too few other nodes are left in the partition " + printable(job["Partition"]);
    }

    Nodes to_exclude(const JobRecord& job) const {
        Nodes nodes = nodes_in(job["ExcNodeList"]);
        nodes.insert(broken_.begin(), broken_.end());
        return nodes;
    }

    ChildResult exclude_broken_nodes() const {
        for (const JobRecord& component : components_) {
            const Strings update{"scontrol", "update", "JobId=" + component.id,
                                 "ExcNodeList=" + folded(to_exclude(component))};
            ChildResult result = ask_(update);
            if (!result.ok()) result = ask_(update);
            if (!result.ok()) return result;
        }
        return {};
    }

    const AskAboutJob& ask_;
    std::string id_;
    int component_count_;
    int allowed_;
    std::map<std::string, Nodes> causes_;
    Nodes broken_;
    std::vector<JobRecord> components_;
    bool comment_is_ours_ = false;
};

}  // namespace

std::string requeue_refused_job(const JobRequest& job, const AskAboutJob& ask) {
    return RefusedJob(job, ask).follow_up();
}

}  // namespace ibp
