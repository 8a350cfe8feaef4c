#include "limits/origin.h"

#include "os/files.h"
#include "os/process.h"

namespace ibp {
namespace {

bool opens_pam_sessions(const std::string& name) {
    return one_of(name,
                  {"sshd", "sshd-session", "login", "su", "sudo", "runuser", "cron", "crond"});
}

bool is_shell(const std::string& name) {
    return one_of(name,
                  {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "slurm_script"});
}

// A process whose name alone tells where its limit came from.
std::optional<Origin> as_known_source(const Ancestor& process) {
    if (process.name == "slurmd") return Origin{Origin::daemon, "slurmd", process.service};
    if (one_of(process.name, {"pbs_mom", "qnoded"})) {
        return Origin{Origin::daemon, "pbs_mom", process.service};
    }
    return opens_pam_sessions(process.name) ? std::optional(Origin{Origin::pam}) : std::nullopt;
}

// The eldest that runs in a systemd service, since systemd itself may share the limit by chance;
// otherwise the eldest of all. Null if there is none.
const Ancestor* eldest_of(const std::vector<Ancestor>& heirs) {
    const auto in_service = std::find_if(
        heirs.rbegin(), heirs.rend(), [](const Ancestor& heir) { return !heir.service.empty(); });
    if (in_service != heirs.rend()) return &*in_service;
    return heirs.empty() ? nullptr : &heirs.back();
}

bool is_named(const Ancestor* process, const char* name) {
    return process != nullptr && process->name == name;
}

bool starts_a_service(const Ancestor* process, const Ancestor* above) {
    return process != nullptr && !process->service.empty() &&
           (above == nullptr || above->service != process->service);
}

std::optional<Process> find_slurmd() {
    for (const std::string& name : list_folder("/proc")) {
        auto process = find_process(to_number<pid_t>(name).value_or(0));
        if (process && process->root && process->name == "slurmd") return process;
    }
    return std::nullopt;
}

std::vector<Ancestor> own_ancestors() {
    std::vector<Ancestor> result;
    const auto add = [&](const Process& process) {
        const auto memlock = memlock_of(process.pid);
        if (memlock) result.push_back({process.name, *memlock, service_of(process.pid)});
    };
    for (const Process& process : ancestors()) {
        add(process);
        if (process.name != "slurmstepd") continue;
        // slurmstepd detaches itself from slurmd, whose limits it has.
        if (const auto slurmd = find_slurmd()) add(*slurmd);
        break;
    }
    return result;
}

}  // namespace

Origin trace_origin(rlimit own, bool follow_hard, const std::vector<Ancestor>& ancestors,
                    bool container) {
    const auto differs = [&](const Ancestor& ancestor) {
        return follow_hard ? ancestor.memlock.rlim_max != own.rlim_max
                           : ancestor.memlock.rlim_cur != own.rlim_cur;
    };
    // The limit came down through the heirs, and was set just below `above`, if there is one.
    const auto end_of_heirs = std::find_if(ancestors.begin(), ancestors.end(), differs);
    const std::vector<Ancestor> heirs(ancestors.begin(), end_of_heirs);
    const Ancestor* above = end_of_heirs != ancestors.end() ? &*end_of_heirs : nullptr;

    for (const Ancestor& heir : heirs) {
        if (const auto origin = as_known_source(heir)) return *origin;
    }
    const Ancestor* eldest = eldest_of(heirs);
    if (is_named(eldest, "slurmstepd")) {
        // slurmstepd has slurmd's limits until it opens the job's PAM session.
        return above != nullptr ? Origin{Origin::pam} : Origin{Origin::daemon, "slurmd"};
    }
    if (is_named(above, "slurmstepd") && above->memlock.rlim_max == own.rlim_max) {
        return {Origin::propagation};
    }
    if (above == nullptr && container) return {Origin::container};
    if (starts_a_service(eldest, above)) return {Origin::daemon, eldest->name, eldest->service};
    if (above != nullptr && (eldest == nullptr || is_shell(eldest->name))) return {Origin::shell};
    return {};
}

Limits raise_own_limits(const Targets& targets, Limit needed) {
    const rlimit own = limit_of(0, RLIMIT_MEMLOCK);
    Limits limits = raise_limits(0, targets);
    if (limits.raised() || limits.memlock < needed) {
        limits.origin =
            trace_origin(own, Limit{own.rlim_max} < needed, own_ancestors(), in_container());
    }
    return limits;
}

}  // namespace ibp
