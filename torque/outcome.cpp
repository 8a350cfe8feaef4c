#include "outcome.h"

#include "launch/answer/messages.h"
#include "os/files.h"
#include "refusal_file.h"
#include "requeue.h"

namespace ibp {

void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply) {
    const Findings findings = answer_in(reply, request).findings;
    const bool refused = is_refused(request.plan, findings);
    const std::string refusal =
        refused ? job_message(request, findings) + line_for(prospect_of(request.plan, findings))
                : "";
    exchange_refusals(job, request.job.node, refusal,
                      [](const std::string& host, const std::string& text) {
                          write_all(channel_fd, write_refusal({host, prospect_in(text)}));
                      });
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
        fate.empty() ? "is not requeued: its folder did not answer" : printable(fate);
    send_to_syslog({"job " + printable(job.id) + " " + told, true});
    if (!starts_with(told, requeued)) return 1;
    write_all(STDERR_FILENO, "ib-preflight: the job " + told + "\n");
    return 2;
}

}  // namespace ibp
