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
    const FileText status = read_file(in_proc(pid, "status"), max_bytes);
    if (status.error != 0) return std::nullopt;
    Process process{pid, 0, "", false};
    // A process whose first thread has ended is a zombie too, while its others run on.
    process.dying = holds(status.text, "\nState:\tZ") && holds(status.text, "\nThreads:\t1\n");
    for (const std::string& line : split(status.text, '\n')) {
        if (starts_with(line, "Name:\t")) process.name = printable(line.substr(6));
        if (starts_with(line, "PPid:\t")) {
            process.parent = to_number<pid_t>(line.substr(6)).value_or(0);
        }
        const bool killed =
            starts_with(line, "ShdPnd:\t") &&
            (std::strtoull(line.c_str() + 8, nullptr, 16) >> (SIGKILL - 1) & 1) != 0;
        process.dying = process.dying || killed;
        if (line == "Uid:\t0\t0\t0\t0") process.root = true;
    }
    return process;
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
    for (const std::string& line : split(read_file(in_proc(pid, "limits"), max_bytes).text, '\n')) {
        if (!starts_with(line, "Max locked memory")) continue;
        const Strings words = nonempty_pieces(line, ' ');
        if (words.size() < 5) break;
        return rlimit{to_number<rlim_t>(words[3]).value_or(RLIM_INFINITY),
                      to_number<rlim_t>(words[4]).value_or(RLIM_INFINITY)};
    }
    return std::nullopt;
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
           !environment_value("container").empty() || !environment_value("ENROOT_PID").empty() ||
           !environment_value("KUBERNETES_SERVICE_HOST").empty();
}

}  // namespace ibp
