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
    const auto other = std::find_if(ancestors.begin(), ancestors.end(), [&](const Ancestor& a) {
        return follow_hard ? a.memlock.rlim_max != own.rlim_max
                           : a.memlock.rlim_cur != own.rlim_cur;
    });
    const Ancestor* top = nullptr;
    for (auto it = ancestors.begin(); it != other; ++it) {
        if (one_of(it->name, {"slurmd", "pbs_mom"})) return {Origin::daemon, it->name, it->service};
        if (it->name == "qnoded") return {Origin::daemon, "pbs_mom", it->service};
        if (opens_pam_sessions(it->name)) return {Origin::pam};
        if (top == nullptr || top->service.empty() || !it->service.empty()) top = &*it;
    }

    const bool set_on_the_way = other != ancestors.end();
    if (top != nullptr && top->name == "slurmstepd") {
        return set_on_the_way ? Origin{Origin::pam} : Origin{Origin::daemon, "slurmd"};
    }
    if (set_on_the_way && other->name == "slurmstepd" && other->memlock.rlim_max == own.rlim_max) {
        return {Origin::propagation};
    }
    if (!set_on_the_way && container) return {Origin::container};
    if (top != nullptr && !top->service.empty() &&
        (!set_on_the_way || other->service != top->service)) {
        return {Origin::daemon, top->name, top->service};
    }
    if (set_on_the_way && (top == nullptr || is_shell(top->name))) return {Origin::shell};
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
