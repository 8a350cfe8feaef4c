#include "refusal_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>

#include "os/fd.h"
#include "os/files.h"
#include "os/identity.h"

namespace ibp {
namespace {

// A file counts once. Then it loses its write bit, and stays for the user to read.
constexpr mode_t fresh = S_IRUSR | S_IWUSR;
constexpr mode_t spent = S_IRUSR;

// A node's name for its file may be taken, by an earlier run of the job for one. The last is used
// again and again, since a job that waits for a repair is refused every hour.
constexpr int max_names = 10;

std::string numbered(const std::string& name, int number) {
    return number == 1 ? name : name + "." + std::to_string(number);
}

void write_new_file(const std::string& name, const std::string& text, mode_t mode) {
    umask(S_IRWXG | S_IRWXO);
    for (int number = 1; number <= max_names; ++number) {
        if (number == max_names) unlink(numbered(name, number).c_str());
        // O_EXCL follows no link.
        const Fd file(
            open(numbered(name, number).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        if (file) write_all(file.get(), text);
        if (file || errno != EEXIST) return;
    }
}

bool is_fresh(const struct stat& status) {
    return S_ISREG(status.st_mode) && status.st_uid == getuid() && (status.st_mode & S_IWUSR) != 0;
}

// Tells whether the file was fresh.
bool spend(const std::string& name) {
    struct stat status {};
    if (lstat(name.c_str(), &status) != 0 || !is_fresh(status)) return false;
    const Fd file(open(name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (file && fstat(file.get(), &status) == 0 && is_fresh(status)) fchmod(file.get(), spent);
    return true;
}

// They are still fresh if the job was requeued before its first node looked. This goes by name,
// since thousands of sisters should not list one folder.
void spend_earlier_files(const std::string& name) {
    struct stat status {};
    for (int number = 1; number <= max_names; ++number) {
        if (lstat(numbered(name, number).c_str(), &status) != 0) return;
        spend(numbered(name, number));
    }
}

void look_for_sisters_files(const TorqueJob& job, const std::string& node,
                            const OnRefusal& on_finding) {
    const std::string prefix = refusal_prefix(job);
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("."), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        const std::string name = entry->d_name;
        if (!starts_with(name, prefix) || !spend(name)) continue;
        const std::string host = keep_characters(short_name(name.substr(prefix.size())), "_-");
        if (may_be_sister(job.nodes, node, host)) on_finding(host, read_file(name, 1 << 16).text);
    }
}

}  // namespace

bool is_name_for(const std::string& node, const std::string& host) {
    const std::size_t start = lower(node).find(lower(host));
    return start != std::string::npos && !contains(decimal_digits, node[start + host.size()]);
}

// qsub passes a relative -w on as it was typed, and pbs_mom takes it from the user's home.
bool enter_folder(const TorqueJob& job) {
    const passwd* account = getpwnam(job.user.c_str());
    const std::string home = account != nullptr ? account->pw_dir : "/";
    const std::string folder = starts_with(job.folder, "/") ? job.folder : home + "/" + job.folder;
    return (access(folder.c_str(), W_OK) == 0 && chdir(folder.c_str()) == 0) ||
           chdir(home.c_str()) == 0;
}

std::string refusal_prefix(const TorqueJob& job) {
    return keep_characters(job.name.substr(0, 64), "._-") + ".ib-preflight." +
           keep_characters(job.id.substr(0, 100), "._-[]") + ".";
}

bool may_be_sister(const Strings& nodes, const std::string& this_host, const std::string& host) {
    // Torque may have any name for another host, so the names rule out only this one.
    if (nodes.empty() || (nodes.size() > 1 && host != this_host)) return true;
    return any(nodes, [&](const std::string& node) {
        return node != nodes.front() && is_name_for(node, host);
    });
}

void exchange_refusals(const TorqueJob& job, const std::string& node, const std::string& refusal,
                       const OnRefusal& on_finding) {
    const std::string name = refusal_prefix(job) + keep_characters(node, "._-");
    if (!enter_folder(job)) return;
    if (!job.first_node) spend_earlier_files(name);
    if (!refusal.empty()) write_new_file(name, refusal, job.first_node ? spent : fresh);
    if (job.first_node) look_for_sisters_files(job, node, on_finding);
}

}  // namespace ibp
