// What comes of a launch's findings: whether the job is refused, and what it and syslog are told.
#pragma once

#include "launch/request.h"
#include "os/syslog.h"

namespace ibp {

// The only rule for refusing. A rank may be silent only because its node's prolog is slow.
inline bool refuses(Mode mode, const Finding& finding) {
    if (finding.severity > Severity::unknown || finding.code == Code::peer_silent) return false;
    return mode >= Mode::strict || (mode == Mode::fix && finding.code == Code::memlock_low);
}

inline bool refuses(const Plan& plan, const Finding& finding) {
    return plan.may_refuse() && refuses(plan.mode, finding);
}

inline bool is_refused(const Plan& plan, const Findings& findings) {
    return any(findings, [&](const Finding& finding) { return refuses(plan, finding); });
}

// Whether a job does better on other nodes than those that the finding has.
inline bool other_nodes_may_lack(const Finding& finding) {
    return scope_of(finding.code) != Scope::job && scope_of(finding.code) != Scope::fabric;
}

// For the job's stderr; empty when all is well.
std::string job_message(const Request& request, const Findings& findings);

// One of our lines in syslog. `more` are the fields about limits and settings.
std::string syslog_line(const JobName& name, Mode mode, bool refused, const Findings& findings,
                        const Findings& would_refuse, const Strings& more = {});

// Empty if nothing was raised, nothing was found and `strict` would refuse nothing.
LogEntry log_entry(const Request& request, const Answer& answer, bool refused);

}  // namespace ibp
