#include "outcome.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "launch/answer/messages.h"
#include "offline.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/identity.h"
#include "refusal_file.h"
#include "text/formats.h"

namespace ibp {
namespace {

std::string requeued(const std::string& how = "") { return "is requeued" + how; }
std::string not_requeued(const std::string& why = "") { return "is not requeued: " + why; }

struct Refusal {
    std::string host;
    Prospect prospect = Prospect::repair;
};

// One line, as `read_refusals` takes it.
void send_refusal(const std::string& host, const std::string& text) {
    const std::string line = line_for(prospect_in(text));
    write_all(channel_fd, host + ":" + (line.empty() ? "\n" : line));
}

std::vector<Refusal> read_refusals(const std::string& lines) {
    return mapped(nonempty_pieces(lines, '\n'), [](const std::string& line) {
        return Refusal{line.substr(0, line.find(':')), prospect_in(line + "\n")};
    });
}

// Empty if nothing rules a requeue out.
std::string why_not(const TorqueJob& job, const Request& request,
                    const std::vector<Refusal>& refusals, const Way& way) {
    if (way.interactive) return "it is interactive";
    for (const Refusal& refusal : refusals) {
        if (refusal.prospect == Prospect::none) return "no other node would take it";
        if (names_node(job, request.job.node, refusal.host)) return "it names " + refusal.host;
    }
    if (request.plan.requeues() == 0) return "requeue is 0, or the settings have an error";
    if (way.status_reaches_mom) return "";
    return "the site's script calls the prologue without IB_PREFLIGHT_REQUEUE=yes";
}

// A job that has ended starts afresh under qrerun.
int count_requeues(const std::string& record) {
    int count = 0;
    for (const std::string& line : nonempty_pieces(record, '\n')) {
        count = holds(line, not_requeued()) ? 0 : count + 1;
    }
    return count;
}

// The server takes a new start time for a running job, and heeds it when the job is requeued.
std::string delay(const TorqueJob& job, int minutes, const std::string& qalter) {
    const std::time_t start = std::time(nullptr) + std::time_t{60} * minutes;
    const ChildResult result =
        run_program({qalter, "-a", time_text(start, "%Y%m%d%H%M.%S", localtime_r), job.id},
                    Deadline(time_for_torque));
    if (!result.ok()) {
        return not_requeued("its tries are used, and qalter could not make it wait: " +
                            complaint_in(result));
    }
    return requeued(", and waits " + std::to_string(minutes) +
                    " minutes for a repair or for other nodes");
}

std::string next_step(const TorqueJob& job, int earlier, int tries, bool may_wait,
                      const std::string& qalter) {
    if (earlier < tries) {
        return requeued(" (" + std::to_string(earlier + 1) + " of " + std::to_string(tries) + ")");
    }
    if (!may_wait) return not_requeued("its tries are used, and no repair is expected");
    const int minutes = minutes_to_wait(earlier - tries);
    return minutes == 0 ? not_requeued("it has waited for a week") : delay(job, minutes, qalter);
}

}  // namespace

Prospect prospect_of(const Plan& plan, const Findings& findings) {
    Prospect prospect = Prospect::repair;
    for (const Finding& finding : findings) {
        if (!refuses(plan, finding)) continue;
        if (!other_nodes_may_lack(finding)) return Prospect::none;
        if (!finding.expects_repair) prospect = Prospect::other_nodes;
    }
    return prospect;
}

std::string line_for(Prospect prospect) {
    if (prospect == Prospect::repair) return "";
    return prospect == Prospect::none ? "  no other node would take this job\n"
                                      : "  no job waits for this node to be repaired\n";
}

Prospect prospect_in(const std::string& refusal) {
    for (const Prospect prospect : {Prospect::none, Prospect::other_nodes}) {
        if (holds(refusal, line_for(prospect))) return prospect;
    }
    return Prospect::repair;
}

bool names_node(const TorqueJob& job, const std::string& this_host, const std::string& host) {
    const Strings asked =
        mapped(nonempty_pieces(lower(job.asked_nodes), '+'),
               [](const auto& part) { return short_name(part.substr(0, part.find(':'))); });
    // Only the job's nodes tell a name from a property.
    const auto is_named = [&](const std::string& node) {
        return contains(asked, short_name(lower(node)));
    };
    if (job.nodes.empty()) return contains(asked, lower(host));
    if (host == this_host && is_named(job.nodes.front())) return true;
    return std::all_of(job.nodes.begin(), job.nodes.end(), is_named) ||
           any(job.nodes,
               [&](const std::string& node) { return is_named(node) && is_name_for(node, host); });
}

int minutes_to_wait(int earlier_waits) {
    // Torque has no delay of its own, so it starts with the second.
    const int nth = earlier_waits + 2;
    return nth <= most_waits ? static_cast<int>(length_of_wait(nth).count()) : 0;
}

void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply) {
    const Findings findings = answer_in(reply, request).findings;
    const bool refused = is_refused(request.plan, findings);
    const std::string refusal =
        refused ? job_message(request, findings) + line_for(prospect_of(request.plan, findings))
                : "";
    exchange_refusals(job, request.job.node, refusal, send_refusal);
}

std::string prepare_requeue(const TorqueJob& job, const Request& request,
                            const std::optional<Reply>& reply, const std::string& sisters,
                            const Way& way) {
    std::vector<Refusal> refusals = read_refusals(sisters);
    const Findings findings = answer_in(reply, request).findings;
    if (is_refused(request.plan, findings)) {
        refusals.push_back({request.job.node, prospect_of(request.plan, findings)});
    }
    if (refusals.empty()) return "";
    const std::string obstacle = why_not(job, request, refusals, way);
    if (!obstacle.empty()) return not_requeued(obstacle);

    // A requeue that is not counted could be repeated for ever.
    std::string uncounted = not_requeued("its requeues cannot be counted in its folder");
    if (!enter_folder(job)) return uncounted;
    const std::string name =
        replaced(refusal_prefix(job), ".ib-preflight.", ".ib-preflight-requeues.") + "log";
    const Fd file(open(name.c_str(),
                       O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                       S_IRUSR | S_IWUSR));
    const FileText record = read_file(name, 1 << 20);
    struct stat status {};
    if (!file || record.error != 0 || fstat(file.get(), &status) != 0 ||
        status.st_uid != getuid()) {
        return uncounted;
    }

    const bool may_wait =
        !any(refusals, [](const Refusal& refusal) { return refusal.prospect != Prospect::repair; });
    const std::string fate =
        next_step(job, count_requeues(record.text), request.plan.requeues(), may_wait, way.qalter);
    const std::string line = time_text(std::time(nullptr), "%F %T", localtime_r) + " refused by " +
                             printable(refusals.back().host) +
                             (refusals.size() > 1 ? " and others" : "") + "; the job " + fate +
                             "\n";
    // NFS reports a full disk only when the data is sent.
    return write_all(file.get(), line) && fsync(file.get()) == 0 ? fate : uncounted;
}

int conclude(const TorqueJob& job, const Request& request, const std::optional<Reply>& reply,
             bool refused_by_sister, const std::string& fate) {
    const Answer answer = answer_in(reply, request);
    const bool refused_here = is_refused(request.plan, answer.findings);
    const bool refused = refused_here || refused_by_sister;
    std::string message = job_message(request, answer.findings);
    if (refused_by_sister && !refused_here) {
        message += "ib-preflight: " + printable(request.job.node) +
                   ": job refused by another node; see " + refusal_prefix(job) + "*\n";
    }
    if (request.plan.mode == Mode::fabric && job.first_node && !refused && !job.has_one_node()) {
        message +=
            "ib-preflight: under Torque the mode fabric acts as strict. To test the traffic "
            "between the job's nodes, start its script with `mpirun ib-preflight fabric || exit`\n";
    }
    write_all(STDERR_FILENO, message);
    send_to_syslog(log_entry(request, answer, refused));
    if (!refused || !job.first_node) return 0;
    const std::string told =
        fate.empty() ? not_requeued("its folder did not answer") : printable(fate);
    send_to_syslog({"job " + printable(job.id) + " " + told, true});
    if (!starts_with(told, requeued())) return 1;
    write_all(STDERR_FILENO, "ib-preflight: the job " + told + "\n");
    return 2;
}

}  // namespace ibp
