#include <cerrno>

#include "judge/rules.h"

namespace ibp {
namespace {

Remedy mend_service(const std::string& service) {
    const std::string unit = shell_word(service.substr(0, service.rfind(".service")));
    const std::string folder = shell_word("/etc/systemd/system/" + service + ".d");
    return by_administrator(
        "set LimitMEMLOCK=infinity with `systemctl edit " + unit + "`, then restart " + unit,
        {"mkdir -p " + folder + " &&", R"(printf '[Service]\nLimitMEMLOCK=infinity\n' \)",
         "  >" + folder + "/memlock.conf &&",
         "systemctl daemon-reload && systemctl restart " + unit});
}

// Where a limit came from, and how to lift it there for good.
std::pair<std::string, Remedy> cause_and_fix(const Origin& origin) {
    switch (origin.kind) {
        case Origin::propagation:
            return {"propagated by Slurm from the submit host",
                    by_administrator("add PropagateResourceLimitsExcept=MEMLOCK to slurm.conf, "
                                     "then run `scontrol reconfigure`")};
        case Origin::daemon:
            if (!origin.service.empty()) {
                return {"inherited from " + origin.program + " (" + origin.service + ")",
                        mend_service(origin.service)};
            }
            return {"inherited from " + origin.program,
                    by_administrator("put `ulimit -l unlimited` in the script that starts " +
                                     origin.program + ", then restart " + origin.program)};
        case Origin::pam:
            return {"set for the session by PAM (pam_limits)",
                    by_administrator(
                        "lift the limit for new sessions",
                        {"echo '* - memlock unlimited' >/etc/security/limits.d/zz-memlock.conf"})};
        case Origin::container:
            return {"set when this container was started",
                    by_user("start the container with `--ulimit memlock=-1`, or from a shell that "
                            "has no limit")};
        case Origin::shell:
            return {"lowered with ulimit in a shell or script",
                    by_user("take `ulimit -l` out of the job script or the shell's start-up files, "
                            "then start a new shell")};
        case Origin::unknown:
            break;
    }
    return {"the source of the limit is unknown",
            by_administrator("lift the limit where this process is started: LimitMEMLOCK=infinity "
                             "in a systemd unit, memlock in /etc/security/limits.conf, or "
                             "`ulimit -l unlimited` in a script")};
}

Finding memlock_low(const Limits& limits, const Settings& settings, const std::string& need) {
    const auto [cause, fix] = cause_and_fix(limits.origin);
    const std::string message =
        "locked memory is limited to " + describe_size(limits.memlock) + "; " + need;
    Finding finding{Code::memlock_low, about_memlock(), message, fix, cause};
    const Origin::Kind kind = limits.origin.kind;
    if (limits.blocked) {
        finding.cause += kind == Origin::daemon ? ", which may not raise it (no CAP_SYS_RESOURCE)"
                                                : "; it may not be raised (no CAP_SYS_RESOURCE)";
    } else if (limits.raised()) {
        finding.cause =
            "the setting memlock=" + canonical_size(settings.memlock) + " raises it no further";
        finding.remedy = by_administrator("set memlock=unlimited in the settings");
    } else if (limits.hard > limits.memlock && limits.hard >= settings.needed_memlock() &&
               (kind == Origin::shell || kind == Origin::unknown)) {
        finding.remedy = by_user("raise the soft limit, in the shell that starts the job",
                                 {"ulimit -S -l \"$(ulimit -H -l)\""});
    }
    return finding;
}

}  // namespace

bool stopped_by_limit(const Adapter& adapter, const Facts& facts) {
    const Trial& trial = adapter.trial;
    if (trial.state != Trial::State::failed || trial.step < Step::open || trial.step > Step::qp ||
        facts.exempt || !facts.limits) {
        return false;
    }
    const Limit limit = facts.limits->memlock;
    // erdma's provider says EIO whatever the kernel said.
    const bool out_of_memory = trial.error == ENOMEM || trial.error == 0 ||
                               (trial.error == EPERM && limit == Limit{0}) ||
                               (trial.error == EIO && adapter.hardware.driver == "erdma");
    return out_of_memory && Limit{static_cast<rlim_t>(trial.pinned)} > limit;
}

void judge_raise(const Limits& limits, Findings& findings) {
    if (!limits.raised()) return;
    const auto [cause, fix] = cause_and_fix(limits.origin);
    const std::string message = "the locked-memory limit was raised from " +
                                describe_size(limits.before) + " to " +
                                describe_size(limits.memlock);
    findings.push_back({Code::memlock_raised, about_memlock(), message, fix, cause});
}

void judge_memlock(const Evidence& evidence, Findings& findings) {
    if (!evidence.facts.limits) return;
    const Limits& limits = *evidence.facts.limits;
    const Limit needed = evidence.settings.needed_memlock();
    const bool stopped = any(evidence.survey.adapters, [&](const Adapter& adapter) {
        return stopped_by_limit(adapter, evidence.facts) && evidence.census.counts(adapter);
    });
    if (limits.memlock >= needed) {
        if (stopped) {
            findings.push_back(
                memlock_low(limits, evidence.settings, "that is too little even for the probe"));
        }
    } else if (evidence.facts.exempt) {
        findings.push_back(
            {Code::memlock_exempt, about_memlock(),
             "locked memory is limited to " + describe_size(limits.memlock) +
                 ", which applies to ordinary users but not to this process (CAP_IPC_LOCK)",
             by_administrator(
                 "check again as an ordinary user, with `ib-preflight check --user NAME`")});
    } else {
        const std::string amount =
            needed == Limit::unlimited ? "no limit" : describe_size(needed) + " or more";
        findings.push_back(memlock_low(limits, evidence.settings, "RDMA needs " + amount));
        // Without RDMA it harms no job, and whatever else is found is the root cause.
        if (!evidence.census.has_rdma) findings.back().severity = Severity::note;
    }
}

}  // namespace ibp
