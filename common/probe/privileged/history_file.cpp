#include "probe/privileged/history_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "os/child.h"
#include "os/fd.h"
#include "os/files.h"

namespace ibp {
namespace {

constexpr const char* draft_name = "/history.new";
constexpr const char* lock_name = "/history.lock";

constexpr std::size_t max_history_bytes = max_reply_bytes - 2;

[[noreturn]] void cannot(const std::string& what) {
    throw std::runtime_error("cannot " + what + ": " + error_text(errno));
}

bool is_absent(const std::string& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

// Whoever else could write there could feed root false history, or aim its writes with a link.
// Tells whether the folder exists.
bool inspect_folder(const std::string& folder) {
    struct stat status {};
    const int error = stat(folder.c_str(), &status) == 0 ? 0 : errno;
    const std::string part = geteuid() == 0 ? untrusted_part(folder) : "";
    if (!part.empty() && (error == 0 || !is_absent(part))) {
        throw std::runtime_error("others than root can change " + printable(part));
    }
    if (error == ENOENT) return false;
    errno = error;
    if (error != 0) cannot("use " + folder);
    if (!S_ISDIR(status.st_mode)) throw std::runtime_error(folder + " is not a folder");
    // Also where it is sticky, since others could take the files' names first.
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw std::runtime_error("others than its owner can write to " + folder);
    }
    return true;
}

void make_folder(const std::string& folder) {
    std::string part;
    for (const std::string& name : nonempty_pieces(folder, '/')) {
        part += "/" + name;
        if (!is_absent(part) || inspect_folder(part)) continue;
        if (mkdir(part.c_str(), 0755) != 0 && errno != EEXIST) cannot("make " + part);
    }
    if (!inspect_folder(folder)) cannot("use " + folder);
}

// On a file that others cannot open, so that they cannot hold it.
Fd lock_folder(const std::string& folder) {
    const std::string path = folder + lock_name;
    Fd lock(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    if (!lock) cannot("write to " + folder);
    if (flock(lock.get(), LOCK_EX) != 0) cannot("lock " + path);
    return lock;
}

// Empty if there is none. What cannot be read or trusted is damaged, and will be replaced.
std::string stored_text(const std::string& path) {
    const FileText file = read_file(path, max_history_bytes);
    const bool usable = !file.text.empty() && (file.only_root_writes || geteuid() != 0);
    return file.error == ENOENT || usable ? file.text : "damaged";
}

// Not synced, which would have `health` wait for a busy disk. A power cut can cost the history.
void replace_history(const std::string& folder, const std::string& path, const std::string& text) {
    const std::string draft = folder + draft_name;
    unlink(draft.c_str());
    const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (file && write_all(file.get(), text) && rename(draft.c_str(), path.c_str()) == 0) return;
    const int error = errno;
    unlink(draft.c_str());
    errno = error;
    cannot("write " + path);
}

DiskAnswer on_disk(const std::string& folder, Milliseconds patience,
                   const std::function<std::string()>& access) {
    const auto work = [&] {
        try {
            return '+' + access();
        } catch (const std::runtime_error& error) {
            return std::string("-") + error.what();
        }
    };
    const ChildResult reply = ask_worker(work, Deadline(patience));
    if (reply.timed_out) {
        return {"", folder + " gave no answer within " + thousandths(patience.count()) + " s"};
    }
    if (!reply.ok() || reply.output.empty()) {
        return {"", "cannot use " + folder + ": " + reply.failure};
    }
    const std::string text = reply.output.substr(1);
    return reply.output[0] == '+' ? DiskAnswer{text, ""} : DiskAnswer{"", text};
}

}  // namespace

HistoryFile::HistoryFile(std::string folder, Milliseconds patience, const char* name)
    : folder_(std::move(folder)), path_(folder_ + name), patience_(patience) {
    loaded_ = on_disk(folder_, patience_,
                      [&] { return inspect_folder(folder_) ? stored_text(path_) : ""; });
}

std::string HistoryFile::save(const std::string& text) const {
    if (!loaded_.error.empty()) return loaded_.error;
    const DiskAnswer answer = on_disk(folder_, patience_, [&] {
        make_folder(folder_);
        const Fd lock = lock_folder(folder_);
        if (stored_text(path_) == loaded_.text) replace_history(folder_, path_, text);
        return std::string();
    });
    return answer.error;
}

std::string forget_history(const std::string& folder, Milliseconds patience) {
    const std::string path = folder + history_name;
    const auto forget = [&] {
        if (!inspect_folder(folder) || is_absent(path)) return std::string();
        const Fd lock = lock_folder(folder);
        if (unlink(path.c_str()) != 0 && errno != ENOENT) cannot("remove " + path);
        return std::string();
    };
    return on_disk(folder, patience, forget).error;
}

}  // namespace ibp
