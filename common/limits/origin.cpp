#include "limits/origin.h"

#include "os/files.h"
#include "os/process.h"

namespace ibp {
namespace {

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
    const bool opens_pam_sessions = one_of(
        process.name, {"sshd", "sshd-session", "login", "su", "sudo", "runuser", "cron", "crond"});
    return opens_pam_sessions ? std::optional(Origin{Origin::pam}) : std::nullopt;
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
    const bool is_set_below = end_of_heirs != ancestors.end();
    const Ancestor above = is_set_below ? *end_of_heirs : Ancestor();

    // The eldest that runs in a systemd service, since systemd itself may share the limit by
    // chance; otherwise the eldest of all.
    Ancestor eldest{};
    for (const Ancestor& heir : heirs) {
        if (const auto origin = as_known_source(heir)) return *origin;
        if (eldest.service.empty() || !heir.service.empty()) eldest = heir;
    }
    if (eldest.name == "slurmstepd") {
        // slurmstepd has slurmd's limits until it opens the job's PAM session.
        return is_set_below ? Origin{Origin::pam} : Origin{Origin::daemon, "slurmd"};
    }
    if (above.name == "slurmstepd" && above.memlock.rlim_max == own.rlim_max) {
        return {Origin::propagation};
    }
    if (!is_set_below && container) return {Origin::container};
    if (!eldest.service.empty() && above.service != eldest.service) {
        return {Origin::daemon, eldest.name, eldest.service};
    }
    if (is_set_below && (heirs.empty() || is_shell(eldest.name))) return {Origin::shell};
    return {};
}

Limits raise_own_limits(const Settings& settings, bool raising) {
    const Limit needed = settings.needed_memlock();
    const rlimit own = limit_of(0, RLIMIT_MEMLOCK);
    Limits limits = raise_limits(0, targets_of(settings, raising));
    if (limits.raised() || limits.memlock < needed) {
        limits.origin =
            trace_origin(own, Limit{own.rlim_max} < needed, own_ancestors(), in_container());
    }
    return limits;
}

}  // namespace ibp
