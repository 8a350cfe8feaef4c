#include "jobs/exit_hook.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "jobs/retest.h"
#include "os/files.h"
#include "os/process.h"
#include "os/syslog.h"

namespace ibp {
namespace {

constexpr Milliseconds time_that_a_check_holds(10'000);
// A check and a drain need this much of the hook's time.
constexpr Milliseconds time_to_act(24'000);
constexpr Milliseconds stagger_of_hooks(2000);
constexpr Milliseconds time_between_retests(600'000);
constexpr Milliseconds time_to_find_peers(15'000);
// Enough to have two on its side of any fault between switches.
constexpr std::size_t peers_for_a_drain = 4;

void log_for_hook(const std::string& node, const std::string& text) {
    send_to_syslog({"exit-hook: " + printable(node) + " " + text, true});
}

// The lock's file has the last result, and its time.
std::optional<NodeFate> fate_since(const Fd& lock, Milliseconds earliest) {
    struct stat status {};
    NodeFate fate{};
    if (fstat(lock.get(), &status) != 0 || pread(lock.get(), &fate, 1, 0) != 1) return std::nullopt;
    const Milliseconds written(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
    return earliest < written && written <= time_of_day() ? std::optional(fate) : std::nullopt;
}

NodeFate keep_fate(const Fd& lock, NodeFate fate) {
    write_all(lock.get(), std::string(1, static_cast<char>(fate)));
    return fate;
}

NodeFate spare(const std::string& node, const Look& look, const std::string& as_fit,
               const std::string& test) {
    const std::string doubt = "the " + test + " does not prove it broken [" + look.fault + "]";
    log_for_hook(node, "is not drained: " + (look.kind == Look::fit ? as_fit : doubt));
    return look.kind == Look::fit ? NodeFate::fit : NodeFate::left;
}

NodeFate drain_for(const std::string& fault, const std::string& node, const Settings& settings,
                   Deadline deadline) {
    const DrainResult result =
        drain_within_limit(node, drain_reason_prefix + fault, settings.drain_limit, ask_slurm,
                           std::min(deadline.left(), time_to_drain));
    log_for_hook(node, result.account + " [" + fault + "]");
    return result.out_of_service ? NodeFate::out_of_service : NodeFate::left;
}

NodeFate look_and_act(const Configuration& configuration, const std::string& node,
                      Deadline deadline) {
    bool was_busy = false;
    const Look look = look_at_node(configuration, node, "/proc/self/exe",
                                   [&] { return was_busy = a_job_may_interfere(); });
    if (look.kind != Look::unfit) {
        const NodeFate fate = spare(node, look, "root's check finds no fault", "check");
        return fate == NodeFate::left && was_busy ? NodeFate::left_while_busy : fate;
    }
    prepare_to_drain(node, stagger_of_hooks);
    return drain_for(look.fault, node, configuration.settings, deadline);
}

NodeFate retest_and_act(const Settings& settings, const Strings& flags, const std::string& node,
                        const std::string& job) {
    const auto give_up = [&](const std::string& why) {
        log_for_hook(node, "is not retested: " + why);
        return NodeFate::left;
    };
    prepare_to_drain(node, stagger_of_hooks);
    const Deadline for_peers(time_to_find_peers);
    const Listing listing = list_nodes(ask_slurm, node, false, for_peers);
    if (!listing.error.empty()) return give_up(listing.error);
    if (listing.own.front().out_of_service) return NodeFate::out_of_service;
    const bool spares_busy = site_has_own_prolog(for_peers);
    if (spares_busy && settings.drain != DrainChoice::yes) {
        return give_up(
            "the site's own Prolog may fail on a retest and drain a peer; drain=yes allows it");
    }
    const Strings of_job = spares_busy ? nodes_in_queue("--jobs=" + job, for_peers) : Strings();
    const Strings peers =
        nearest_peers(node, listing, peers_for_a_drain, [&](const std::string& name, bool idle) {
            return !spares_busy || idle || contains(of_job, name);
        });
    if (peers.size() < 2) return give_up("that takes two peers");
    log_for_hook(node, "is retested with " + join(peers, ",") + " after job " + job);
    const Look look = run_retest({node, peers, "alarm", flags},
                                 Deadline(settings.fabric_timeout + time_to_start_ranks))
                          .look;
    if (look.kind != Look::unfit) return spare(node, look, "it passes its retest", "retest");
    const DrainLock lock{Deadline(time_for_exit_hook)};
    return lock.timed_out ? NodeFate::left
                          : drain_for(look.fault, node, settings, Deadline(time_to_drain));
}

// The work goes on past the deadline, under deadlines of its own, but no longer holds the node.
NodeFate wait_for(const std::function<NodeFate()>& work, Deadline deadline) {
    const pid_t worker = fork();
    if (worker == 0) {
        setsid();
        _exit(static_cast<char>(work()));
    }
    for (int status = 0; worker > 0 && !deadline.passed(); usleep(50'000)) {
        if (waitpid(worker, &status, WNOHANG) != worker) continue;
        return WIFEXITED(status) ? static_cast<NodeFate>(WEXITSTATUS(status)) : NodeFate::left;
    }
    return NodeFate::left;
}

}  // namespace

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

Fd open_events() {
    constexpr const char* path = "/run/ib-preflight.events";
    struct stat status {};
    if (lstat(path, &status) == 0 && status.st_size > 64 << 10) unlink(path);
    return Fd(open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

void record_event(const Fd& events, const std::string& event) {
    write_all(events.get(), "\n" + event + " by " + std::to_string(getpid()) + " " +
                                std::to_string(time_of_day().count() / 1000));
}

NodeFate check_and_drain(const Configuration& configuration, const std::string& node,
                         Milliseconds step_began, Deadline deadline) {
    if (!Plan{configuration}.drains()) return NodeFate::left;
    leave_the_step();
    const DrainLock lock(deadline);
    if (lock.timed_out) return NodeFate::left;
    const auto fate =
        fate_since(lock.file, std::max(step_began, time_of_day() - time_that_a_check_holds));
    if (fate && (fate != NodeFate::left_while_busy || a_job_may_interfere())) return *fate;
    if (deadline.left() < time_to_act) return NodeFate::left;
    return keep_fate(lock.file, look_and_act(configuration, node, deadline));
}

NodeFate retest_and_drain(const Configuration& configuration, const Strings& words,
                          const std::string& node, const std::string& job, Milliseconds step_began,
                          Deadline deadline) {
    const DrainLock lock(deadline, retest_lock_path);
    if (lock.timed_out || !lock.file) return NodeFate::left;
    const auto fate =
        fate_since(lock.file, std::max(step_began, time_of_day() - time_for_exit_hook));
    if (fate) return *fate;
    if (fate_since(lock.file, time_of_day() - time_between_retests)) {
        log_for_hook(node, "is not retested: it has had its turn within ten minutes");
        return NodeFate::left;
    }
    // The lock stays with the process that retests.
    const Strings flags = as_flags(words_of(join(words, " ")));
    const Settings& settings = configuration.settings;
    const auto work = [&] {
        return keep_fate(lock.file, retest_and_act(settings, flags, node, job));
    };
    return wait_for(work, deadline);
}

}  // namespace ibp
