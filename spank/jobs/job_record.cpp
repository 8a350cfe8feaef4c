#include "jobs/job_record.h"

#include <thread>

#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::string_view comment_start = "ib-preflight: ";
constexpr std::string_view after_own_words = " | ";

// The job's name is the user's text. Their other text follows every field that is needed.
std::vector<JobRecord> read_records(const std::string& id, const std::string& text) {
    std::vector<JobRecord> records;
    for (const std::string& line : split(text, '\n')) {
        if (starts_with(line, "JobId=") && (records.empty() || !records[0]["HetJobId"].empty())) {
            records.push_back({id});
            // Only here does a heterogeneous job's record say which component it is.
            const std::string head = line.substr(0, line.find(" JobName="));
            records.back().fields["HetJobId"] = between(head, " HetJobId=", ' ');
            const std::string_view offset = between(head, " HetJobOffset=", ' ');
            if (!offset.empty()) records.back().id.append("+").append(offset);
            continue;
        }
        if (!records.empty()) records.back().fields.merge(assignments_in(line));
    }
    return records;
}

}  // namespace

Nodes nodes_in(const std::string& list) {
    const Strings hosts = hosts_in(list);
    return {hosts.begin(), hosts.end()};
}

std::string folded(const Nodes& nodes) { return fold_hosts({nodes.begin(), nodes.end()}); }

Nodes without(Nodes nodes, const Nodes& others) {
    for (const std::string& node : others) nodes.erase(node);
    return nodes;
}

bool is_passing_trouble(const ChildResult& result) {
    const Strings signs = split(
        "unable to contact slurm controller|socket timed out|standby mode|zero bytes|"
        "rate limit|connection refused|connection reset|temporarily",
        '|');
    const std::string said = lower(result.output + result.errors);
    const auto was_said = [&](const std::string& sign) { return holds(said, sign); };
    return result.timed_out || (!result.ok() && any(signs, was_said));
}

ChildResult ask_patiently(const Strings& command, Deadline deadline) {
    for (Milliseconds pause(500);; pause = std::min(2 * pause, Milliseconds(8000))) {
        ChildResult result =
            ask_slurm(command, Deadline(std::min(deadline.left(), Milliseconds(60'000))));
        if (!is_passing_trouble(result) || deadline.left() <= pause) return result;
        std::this_thread::sleep_for(pause);
    }
}

std::string JobRecord::operator[](const std::string& key) const {
    const std::string value = value_or(fields, key);
    return value == "(null)" ? "" : value;
}

JobComment JobComment::parse(const std::string& text) {
    std::size_t ours = 0;
    if (!starts_with(text, comment_start)) {
        ours = text.rfind(std::string(after_own_words).append(comment_start));
        if (ours == std::string::npos) return {text};
    }
    JobComment comment{text.substr(0, ours)};
    const Strings parts =
        nonempty_pieces(text.substr(text.find(comment_start, ours) + comment_start.size()), ';');
    for (const std::string& part : parts) {
        const Strings words = split(part, ' ');
        const auto number = [&](const char* before) {
            return to_number<std::uint16_t>(split(between(part, before, ' '), ',')[0]).value_or(0);
        };
        if (&part == parts.data()) {
            comment.causes = part;
        } else if (words[0] == "requeue") {
            comment.moves = number(" ");
            comment.most_moves = number(" of ");
        } else if (words[0] == "wait") {
            comment.waits = number(" ");
        } else if (words[0] == "excluded") {
            comment.excluded = nodes_in(words.back());
        } else {
            comment.remark = part;
        }
    }
    return comment;
}

std::string JobComment::text() const {
    Strings parts{std::string(comment_start) + causes};
    if (moves > 0) {
        parts.push_back("requeue " + std::to_string(moves) + " of " + std::to_string(most_moves));
    }
    if (waits > 0) parts.push_back("wait " + std::to_string(waits));
    if (!remark.empty()) parts.push_back(remark);
    if (!excluded.empty()) parts.push_back("excluded " + folded(excluded));
    return own + std::string(own.empty() ? "" : after_own_words) + join(parts, "; ");
}

// scontrol does not show where a comment ends.
std::optional<JobComment> comment_of(const std::string& id, const AskAboutJob& ask,
                                     Deadline deadline, std::string* complaint) {
    const ChildResult squeue =
        ask({"squeue", "-ah", "--states=all", "--jobs=" + id, "-o", "%k"}, deadline);
    if (complaint != nullptr) *complaint = complaint_of(squeue);
    if (!squeue.ok()) return std::nullopt;
    const std::string text = squeue.output.substr(0, squeue.output.rfind('\n'));
    return text == "(null)" ? JobComment() : JobComment::parse(text);
}

QueuedJob look_up_job(const std::string& id, const AskAboutJob& ask, Deadline deadline) {
    const ChildResult shown = ask({"scontrol", "show", "job", id}, deadline);
    QueuedJob job{read_records(id, shown.output)};
    if (!shown.ok() || job.components.empty()) {
        return {{}, {}, "scontrol failed (" + complaint_of(shown) + ")"};
    }
    std::string complaint;
    const auto comment = comment_of(job.components[0].id, ask, deadline, &complaint);
    if (!comment) return {{}, {}, "squeue failed (" + complaint + ")"};
    job.comment = *comment;
    return job;
}

}  // namespace ibp
