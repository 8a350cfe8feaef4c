#include "mom.h"

#include <tuple>

#include "os/files.h"
#include "os/process.h"

namespace ibp {

std::vector<pid_t> find_moms() {
    const std::vector<Process> chain = ancestors();
    for (auto mom = chain.begin(); mom != chain.end(); ++mom) {
        // By executable, since any process can name itself, and a real one may be named qnoded.
        const std::string program = mom->root ? executable_of(mom->pid) : "";
        if (base_name(program) != "pbs_mom") continue;
        const auto parent = std::next(mom);
        if (parent != chain.end() && parent->root && executable_of(parent->pid) == program) {
            return {mom->pid, parent->pid};
        }
        return {mom->pid};
    }
    return {};
}

Limits raise_moms(const std::vector<pid_t>& moms, const Targets& targets) {
    Limits least = raise_limits(moms.front(), targets);
    if (moms.size() > 1) {
        const Limits daemon = raise_limits(moms.back(), targets);
        if (std::tie(daemon.memlock, daemon.before) < std::tie(least.memlock, least.before)) {
            least = daemon;
        }
    }
    least.origin = {Origin::daemon, "pbs_mom", service_of(moms.back())};
    return least;
}

std::string torque_command(pid_t mom, const std::string& name) {
    const std::string program = executable_of(mom);
    return real_path(program.substr(0, program.rfind('/')) + "/../bin") + "/" + name;
}

bool has_other_jobs(pid_t daemon, bool first_node) {
    // It works in mom_priv. A sister saves a job there only after the prologue.
    const std::string folder = "/proc/" + std::to_string(daemon) + "/cwd/jobs";
    const auto is_job = [](const std::string& name) { return holds(name, ".JB"); };
    return !exists(folder) || count_where(list_folder(folder), is_job) > (first_node ? 1 : 0);
}

}  // namespace ibp
