#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>

#include "os/fd.h"

namespace ibp {
namespace {

FileText read_to_end(const Fd& file, std::size_t most) {
    FileText result;
    std::array<char, 4096> buffer;
    for (;;) {
        const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
        if (size < 0) return {"", errno};
        if (size == 0) return result;
        result.text.append(buffer.data(), static_cast<std::size_t>(size));
        if (result.text.size() > most) return {"", EFBIG};
    }
}

}  // namespace

FileText read_file(const std::string& path, std::size_t most) {
    const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) return {"", errno};
    if (!S_ISREG(status.st_mode)) return {"", S_ISDIR(status.st_mode) ? EISDIR : EINVAL};
    FileText result = read_to_end(file, most);
    result.only_root_writes = status.st_uid == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
    return result;
}

FileText read_stream(const std::string& path, std::size_t most) {
    const Fd file(open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
    return file ? read_to_end(file, most) : FileText{"", errno};
}

Strings list_folder(const std::string& path, std::size_t most) {
    Strings names;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    while (folder && names.size() < most) {
        const dirent* entry = readdir(folder.get());
        if (entry == nullptr) break;
        if (!one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
    }
    std::sort(names.begin(), names.end(), comes_before);
    return names;
}

std::string read_link(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string found_on_path(const std::string& program, const std::string& path) {
    if (contains(program, '/')) return program;
    for (const std::string& folder : nonempty_pieces(path, ':')) {
        if (exists(folder + "/" + program)) return folder + "/" + program;
    }
    return "";
}

bool write_all(int fd, std::string_view text) {
    while (!text.empty()) {
        const ssize_t size = TEMP_FAILURE_RETRY(write(fd, text.data(), text.size()));
        if (size <= 0) return false;
        text.remove_prefix(static_cast<std::size_t>(size));
    }
    return true;
}

std::string untrusted_part(const std::string& path) {
    Strings paths{path};
    for (std::size_t next = 0; next < paths.size(); ++next) {
        std::string part;
        for (const std::string& name : split(paths[next], '/')) {
            if (name.empty()) continue;
            const std::string folder = std::exchange(part, part + "/" + name) + "/";
            struct stat status {};
            if (lstat(part.c_str(), &status) != 0 || status.st_uid != 0) return part;
            if (S_ISLNK(status.st_mode)) {
                const std::string target = read_link(part);
                const std::string full = starts_with(target, "/") ? target : folder + target;
                if (!contains(paths, full)) paths.push_back(full);
                if (paths.size() > 40) return part;
                continue;
            }
            // In a sticky folder others cannot replace what root owns.
            const bool sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
            if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !sticky) return part;
        }
    }
    return "";
}

}  // namespace ibp
