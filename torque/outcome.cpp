#include "outcome.h"

#include "launch/answer/messages.h"
#include "os/files.h"
#include "refusal_file.h"

namespace ibp {

void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply) {
    const Findings findings = answer_in(reply, request).findings;
    const bool refused = is_refused(request.plan, findings);
    exchange_refusals(job, request.job.node, refused ? job_message(request, findings) : "",
                      [] { write_all(channel_fd, "!"); });
}

int conclude(const TorqueJob& job, const Request& request, const std::optional<Reply>& reply,
             bool refused_by_sister) {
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
    return refused && job.first_node ? 1 : 0;
}

}  // namespace ibp
