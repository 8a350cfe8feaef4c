#include "limits/limits.h"

#include "os/files.h"

namespace ibp {
namespace {

// The kernel refuses more open files than this, even to root.
Limit most_open_files() {
    const FileText file = read_file("/proc/sys/fs/nr_open", 64);
    return parse_count(trim(file.text)).value_or(Limit{1 << 20});
}

}  // namespace

Targets targets_of(const Settings& settings, bool raising) {
    Targets targets{{RLIMIT_MEMLOCK, "MEMLOCK", raising ? settings.memlock : Limit{0}}};
    if (raising && settings.nofile) {
        targets.push_back({RLIMIT_NOFILE, "NOFILE", std::min(*settings.nofile, most_open_files())});
    }
    if (raising && settings.stack) targets.push_back({RLIMIT_STACK, "STACK", *settings.stack});
    return targets;
}

rlimit limit_of(pid_t pid, Resource resource) {
    rlimit limit{};
    prlimit(pid, resource, nullptr, &limit);
    return limit;
}

bool raise_limit(pid_t pid, const Target& target, Limits& limits, std::optional<Limit> would_have) {
    rlimit now{};
    if (prlimit(pid, target.resource, nullptr, &now) != 0) return false;
    const Limit before = would_have.value_or(Limit{now.rlim_cur});
    Limit after = before;
    const auto try_soft_limit = [&](rlim_t soft) {
        const rlimit wanted{soft, std::max(soft, now.rlim_max)};
        if (Limit{soft} <= before || prlimit(pid, target.resource, &wanted, nullptr) != 0) {
            return false;
        }
        now = wanted;
        after = Limit{soft};
        return true;
    };
    if (!try_soft_limit(value_of(target.limit)) && Limit{now.rlim_max} < target.limit) {
        try_soft_limit(now.rlim_max);
    }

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
    return after > before;
}

Limits raise_limits(pid_t pid, const Targets& targets) {
    Limits limits;
    for (const Target& target : targets) raise_limit(pid, target, limits);
    return limits;
}

}  // namespace ibp
