#pragma once

#include <memory>

#include "os/fd.h"
#include "os/files.h"

namespace ibp {

// In sysfs.
inline std::string device_folder(const std::string& name) {
    return "/sys/class/infiniband/" + name;
}
inline std::string port_folder(const std::string& device, int number) {
    return device_folder(device) + "/ports/" + std::to_string(number);
}

// The files of a node: this host's, or those captured in a folder. Links in a capture are
// followed as if the folder were "/", so none of them leads to this host.
class Tree {
public:
    explicit Tree(std::string sysroot) : sysroot_(std::move(sysroot)) {}

    bool live() const { return sysroot_.empty(); }
    std::size_t page_size() const;

    // The same tree. Values below that folder are read sooner, since the kernel finds it only once.
    Tree near(const std::string& folder) const;

    // Where `path` is on this host; empty if its links loop.
    std::string locate(const std::string& path) const;
    bool has(const std::string& path) const;
    // It is known not to be there. What may not be looked at is neither had nor lacked.
    bool lacks(const std::string& path) const;
    // Sorted as people count, and empty for a folder that it lacks. Throws if it cannot be read.
    Strings list(const std::string& folder, std::size_t most = 65536) const;
    // A sysfs value, trimmed. The error is EFBIG if it is longer than a page.
    FileText attribute(const std::string& path) const;
    // Only its text, which is empty if it cannot be read. Throws if it is too long.
    std::string value(const std::string& path) const;
    // Empty if it cannot be read, or is larger than 4 MiB.
    std::string text(const std::string& path) const {
        return read_file(locate(path), 4 << 20).text;
    }
    Strings lines(const std::string& path) const { return nonempty_pieces(text(path), '\n'); }
    // The last part of what the link `folder/name` points to.
    std::string link_name(const std::string& folder, const std::string& name) const;

private:
    std::string sysroot_;
    std::string near_;
    std::shared_ptr<Fd> handle_;  // of that folder
};

}  // namespace ibp
