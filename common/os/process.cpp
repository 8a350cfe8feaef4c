#include "os/process.h"

#include <unistd.h>

#include <csignal>
#include <ctime>

#include "os/files.h"
#include "os/identity.h"

namespace ibp {
namespace {

// Large, because `status` lists every group.
constexpr std::size_t max_bytes = 1 << 20;

std::string in_proc(pid_t pid, const char* name) {
    return "/proc/" + std::to_string(pid) + "/" + name;
}

std::string without_suffix(const std::string& text, std::string_view suffix) {
    const std::size_t rest = text.size() - std::min(text.size(), suffix.size());
    return text.substr(rest) == suffix ? text.substr(0, rest) : text;
}

}  // namespace

std::optional<Process> find_process(pid_t pid) {
    // `status`, unlike `stat`, escapes the name, so a name cannot pose as other fields.
    const std::string status = "\n" + read_file(in_proc(pid, "status"), max_bytes).text;
    const auto field = [&](const char* key) { return between(status, key, '\n'); };
    const auto parent = to_number<pid_t>(field("\nPPid:\t"));
    if (!parent) return std::nullopt;
    // A process whose first thread has ended is a zombie too, while its others run on.
    const bool ended = starts_with(field("\nState:\t"), "Z") && field("\nThreads:\t") == "1";
    const auto pending = to_number<std::uint64_t>(field("\nShdPnd:\t"), 16).value_or(0);
    return Process{pid, *parent, printable(field("\nName:\t")), field("\nUid:\t") == "0\t0\t0\t0",
                   ended || (pending >> (SIGKILL - 1) & 1) != 0};
}

bool is_in_a_step(pid_t pid) {
    return holds(read_file(in_proc(pid, "cgroup"), max_bytes).text, "/step_");
}

bool users_are_at_work() {
    return any(list_folder("/proc", 1 << 22), [](const std::string& name) {
        const auto process = find_process(to_number<pid_t>(name).value_or(0));
        if (!process || process->root || process->dying) return false;
        const std::string files = in_proc(process->pid, "fd/");
        const auto is_adapter = [&](const std::string& fd) {
            return starts_with(read_link(files + fd), "/dev/infiniband/uverbs");
        };
        return is_in_a_step(process->pid) ||
               find_process(process->parent).value_or(Process()).name == "slurmstepd" ||
               any(list_folder(files), is_adapter);
    });
}

std::vector<Process> ancestors() {
    std::vector<Process> chain;
    for (auto next = find_process(getppid()); next && chain.size() < 256;
         next = find_process(next->parent)) {
        chain.push_back(*next);
    }
    return chain;
}

std::optional<rlimit> memlock_of(pid_t pid) {
    const FileText limits = read_file(in_proc(pid, "limits"), max_bytes);
    const Strings words = fields_of(between(limits.text, "Max locked memory", '\n'));
    if (words.size() < 2) return std::nullopt;
    return rlimit{to_number<rlim_t>(words[0]).value_or(RLIM_INFINITY),
                  to_number<rlim_t>(words[1]).value_or(RLIM_INFINITY)};
}

std::string executable_of(pid_t pid) {
    return without_suffix(read_link(in_proc(pid, "exe")), " (deleted)");
}

std::string service_of(pid_t pid) {
    for (const std::string& line : split(read_file(in_proc(pid, "cgroup"), max_bytes).text, '\n')) {
        const Strings fields = split(line, ':');
        if (fields.size() != 3 || !one_of(fields[1], {"", "name=systemd"})) continue;
        if (!starts_with(fields[2], "/system.slice/")) continue;
        for (const std::string& unit : split(fields[2], '/')) {
            if (without_suffix(unit, ".service") != unit) return printable(unit);
        }
    }
    return "";
}

bool has_just_booted() {
    timespec uptime{};
    return clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 && uptime.tv_sec < 300;
}

bool in_container() {
    return exists("/.dockerenv") || exists("/run/.containerenv") || exists("/.singularity.d") ||
           has_variable("container") || has_variable("ENROOT_PID") ||
           has_variable("KUBERNETES_SERVICE_HOST");
}

}  // namespace ibp
