#include "refusal_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>

#include "os/fd.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/supervisor.h"

namespace ibp {
namespace {

// A file that has ended a job loses its write bit, so it stays to be read and a rerun ignores it.
constexpr mode_t fresh = S_IRUSR | S_IWUSR;
constexpr mode_t spent = S_IRUSR;

void write_new_file(const std::string& name, const std::string& text) {
    umask(S_IRWXG | S_IRWXO);
    // The name may be taken, by an earlier run of the job for one. O_EXCL follows no link.
    for (int attempt = 1; attempt <= 100; ++attempt) {
        const std::string path = attempt == 1 ? name : name + "." + std::to_string(attempt);
        const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, fresh));
        if (file) write_all(file.get(), text);
        if (file || errno != EEXIST) return;
    }
}

bool is_fresh(const struct stat& status) {
    return S_ISREG(status.st_mode) && status.st_uid == getuid() && (status.st_mode & S_IWUSR) != 0;
}

void count_fresh_files(const std::string& prefix) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("."), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        if (!starts_with(entry->d_name, prefix)) continue;
        struct stat status {};
        if (lstat(entry->d_name, &status) != 0 || !is_fresh(status)) continue;
        const Fd file(open(entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (!file || fstat(file.get(), &status) != 0 || !is_fresh(status)) continue;
        write_all(reply_fd, "!");
        fchmod(file.get(), spent);
    }
}

}  // namespace

std::string refusal_prefix(const TorqueJob& job) {
    return keep_characters(job.name.substr(0, 64), "._-") + ".ib-preflight." +
           keep_characters(job.id.substr(0, 100), "._-[]") + ".";
}

bool exchange_refusals(const TorqueJob& job, const std::string& node, const std::string& refusal,
                       Deadline deadline) {
    if (!starts_with(job.folder, "/") || (refusal.empty() && !job.first_node)) return false;
    const std::string prefix = refusal_prefix(job);
    const Reply reply = run_supervised(
        [&] {
            become(job.user, job.group);
            if (chdir(job.folder.c_str()) != 0) return;
            if (!refusal.empty()) write_new_file(prefix + keep_characters(node, "._-"), refusal);
            if (job.first_node) count_fresh_files(prefix);
        },
        deadline);
    return !reply.text.empty();
}

}  // namespace ibp
