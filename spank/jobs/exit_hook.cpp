#include "jobs/exit_hook.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "jobs/drain.h"
#include "launch/launch.h"
#include "os/files.h"
#include "os/process.h"
#include "os/syslog.h"

namespace ibp {
namespace {

constexpr Milliseconds time_that_a_check_holds(10'000);
// A check and a drain need this much of the hook's time.
constexpr Milliseconds time_to_act(24'000);
constexpr Milliseconds stagger_of_hooks(2000);

// slurmstepd is still in its step's cgroups, whose limits on memory and devices are the job's
// choice.
void leave_the_step() {
    if (!is_in_a_step(getpid())) return;
    Strings hierarchies = list_folder("/sys/fs/cgroup");
    if (exists("/sys/fs/cgroup/cgroup.procs")) hierarchies = {"."};
    for (const std::string& name : hierarchies) {
        const Fd file(
            open(("/sys/fs/cgroup/" + name + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
        if (file) write_all(file.get(), "0");
    }
}

// The lock's file has the last result, and its time.
std::optional<NodeFate> recent_fate(const Fd& lock, Milliseconds step_began) {
    struct stat status {};
    NodeFate fate{};
    if (fstat(lock.get(), &status) != 0 || pread(lock.get(), &fate, 1, 0) != 1) return std::nullopt;
    const Milliseconds written(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
    const Milliseconds now = time_of_day();
    const bool is_recent =
        written <= now && written > std::max(step_began, now - time_that_a_check_holds);
    if (!is_recent || (fate == NodeFate::left_while_busy && !a_job_may_interfere())) {
        return std::nullopt;
    }
    return fate;
}

NodeFate look_and_act(const Configuration& configuration, const std::string& node,
                      Deadline deadline) {
    bool was_busy = false;
    const Look look = look_at_node(configuration, node, "/proc/self/exe",
                                   [&] { return was_busy = a_job_may_interfere(); });
    const auto log = [&](const std::string& text) {
        send_to_syslog({"exit-hook: " + printable(node) + " " + text, true});
    };
    if (look.kind == Look::fit) {
        log("is not drained: root's check finds no fault");
        return NodeFate::fit;
    }
    if (look.kind == Look::doubtful) {
        log("is not drained: the check does not prove it broken [" + look.fault + "]");
        return was_busy ? NodeFate::left_while_busy : NodeFate::left;
    }
    prepare_to_drain(node, stagger_of_hooks);
    const DrainResult result = drain_within_limit(node, drain_reason_prefix + look.fault,
                                                  configuration.settings.drain_limit, ask_slurm,
                                                  std::min(deadline.left(), time_to_drain));
    log(result.account + " [" + look.fault + "]");
    return result.out_of_service ? NodeFate::out_of_service : NodeFate::left;
}

}  // namespace

NodeFate check_and_drain(const Configuration& configuration, const std::string& node,
                         Milliseconds step_began, Deadline deadline) {
    if (!Plan{configuration}.drains()) return NodeFate::left;
    leave_the_step();
    const DrainLock lock(deadline);
    if (lock.timed_out) return NodeFate::left;
    if (const auto fate = recent_fate(lock.file, step_began)) return *fate;
    if (deadline.left() < time_to_act) return NodeFate::left;
    const NodeFate fate = look_and_act(configuration, node, deadline);
    write_all(lock.file.get(), std::string(1, static_cast<char>(fate)));
    return fate;
}

}  // namespace ibp
