#include "limits/limits.h"

#include "os/files.h"

namespace ibp {
namespace {

// The kernel refuses more than fs.nr_open, even to root. That can be a billion, and programs that
// size a table by their limit, as Torque's pbs_demux does, would then fill the node's memory.
Limit open_files_for(Limit wanted) {
    constexpr Limit plenty{1 << 20};
    const FileText file = read_file("/proc/sys/fs/nr_open", 64);
    return std::min(wanted == Limit::unlimited ? plenty : wanted,
                    parse_count(trim(file.text)).value_or(plenty));
}

}  // namespace

Targets targets_of(const Settings& settings, bool raising) {
    Targets targets{{RLIMIT_MEMLOCK, "MEMLOCK", raising ? settings.memlock : Limit{0}}};
    if (raising && settings.nofile) {
        targets.push_back({RLIMIT_NOFILE, "NOFILE", open_files_for(*settings.nofile)});
    }
    if (raising && settings.stack) targets.push_back({RLIMIT_STACK, "STACK", *settings.stack});
    return targets;
}

rlimit limit_of(pid_t pid, Resource resource) {
    rlimit limit{};
    prlimit(pid, resource, nullptr, &limit);
    return limit;
}

std::optional<Limit> raise_limit(pid_t pid, const Target& target, Limits& limits,
                                 std::optional<Limit> would_have) {
    rlimit now{};
    if (prlimit(pid, target.resource, nullptr, &now) != 0) return std::nullopt;
    const Limit before = would_have.value_or(Limit{now.rlim_cur});
    Limit after = before;
    const auto reach = [&](rlim_t soft) {
        if (soft > now.rlim_cur) {
            const rlimit wanted{soft, std::max(soft, now.rlim_max)};
            if (prlimit(pid, target.resource, &wanted, nullptr) != 0) return false;
            now = wanted;
        }
        after = std::max(after, Limit{soft});
        return true;
    };
    if (!reach(value_of(target.limit))) reach(std::min(value_of(target.limit), now.rlim_max));

    if (target.resource == RLIMIT_MEMLOCK) {
        limits.before = before;
        limits.memlock = after;
        limits.hard = Limit{now.rlim_max};
        limits.blocked = after < target.limit;
    } else if (after > before) {
        const auto show = target.resource == RLIMIT_NOFILE ? canonical_count : canonical_size;
        const std::string key = lower(target.name);
        limits.also_raised.push_back(key + "=" + show(after) + " " + key + "_was=" + show(before));
    }
    return after > before ? std::optional(after) : std::nullopt;
}

Limits raise_limits(pid_t pid, const Targets& targets) {
    Limits limits;
    for (const Target& target : targets) raise_limit(pid, target, limits);
    return limits;
}

Limits limits_if_raised(Limits limits, const Settings& settings) {
    const rlimit own = limit_of(0, RLIMIT_MEMLOCK);
    raise_limit(0, {RLIMIT_MEMLOCK, "MEMLOCK", settings.memlock}, limits, limits.memlock);
    setrlimit(RLIMIT_MEMLOCK, &own);
    return limits;
}

}  // namespace ibp
