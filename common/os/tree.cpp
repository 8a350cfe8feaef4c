#include "os/tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "os/fd.h"

namespace ibp {

std::size_t Tree::page_size() const {
    return live() ? static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) : 4096;
}

std::string Tree::locate(const std::string& path) const {
    if (live()) return path;
    Strings ahead = split(path, '/');
    std::string walked;
    int links_left = 40;
    while (!ahead.empty()) {
        const std::string name = ahead.front();
        ahead.erase(ahead.begin());
        if (name == ".." && !walked.empty()) walked.erase(walked.rfind('/'));
        if (one_of(name, {"", ".", ".."})) continue;

        const std::string target = read_link(sysroot_ + walked + "/" + name);
        if (target.empty()) {
            walked += "/" + name;
            continue;
        }
        if (--links_left < 0) return "";
        if (target.front() == '/') walked.clear();
        const Strings parts = split(target, '/');
        ahead.insert(ahead.begin(), parts.begin(), parts.end());
    }
    return sysroot_ + walked;
}

bool Tree::has(const std::string& path) const { return exists(locate(path)); }

bool Tree::lacks(const std::string& path) const {
    return !has(path) && (errno == ENOENT || errno == ENOTDIR);
}

Strings Tree::list(const std::string& folder, std::size_t most) const {
    const std::string located = locate(folder);
    Strings names = list_folder(located, most);
    if (names.empty() && !lacks(folder + "/.") &&
        !Fd(open(located.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) {
        throw std::runtime_error("cannot list " + folder + ": " + error_text(errno));
    }
    return names;
}

Tree Tree::near(const std::string& folder) const {
    Tree tree(sysroot_);
    tree.handle_ = std::make_shared<Fd>(live() ? open(folder.c_str(), O_PATH | O_CLOEXEC) : -1);
    if (*tree.handle_) tree.near_ = folder + "/";
    return tree;
}

FileText Tree::attribute(const std::string& path) const {
    if (!live()) {
        // A copy may hold a device or a FIFO, which this does not read.
        const FileText copy = read_file(locate(path), page_size());
        return {std::string(trim(copy.text)), copy.error};
    }
    constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const bool is_near = !near_.empty() && starts_with(path, near_);
    const Fd file(is_near ? openat(handle_->get(), &path[near_.size()], flags)
                          : open(path.c_str(), flags));
    if (!file) return {"", errno};
    // sysfs gives a whole value to the first read.
    std::string bytes(page_size() + 1, '\0');
    const ssize_t size = read(file.get(), bytes.data(), bytes.size());
    if (size < 0) return {"", errno};
    const std::string_view text(bytes.data(), static_cast<std::size_t>(size));
    return text.size() > page_size() ? FileText{"", EFBIG} : FileText{std::string(trim(text))};
}

std::string Tree::value(const std::string& path) const {
    FileText file = attribute(path);
    if (file.error == EFBIG) {
        throw std::length_error(path + " is longer than a page, which no sysfs value is");
    }
    return std::move(file.text);
}

std::string Tree::link_name(const std::string& folder, const std::string& name) const {
    const std::string located = locate(folder);
    return located.empty() ? "" : base_name(read_link(located + "/" + name));
}

}  // namespace ibp
