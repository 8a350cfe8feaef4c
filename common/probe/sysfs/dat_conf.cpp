#include "probe/sysfs/dat_conf.h"

#include <cerrno>

#include "os/files.h"

namespace ibp {
namespace {

// A stock file has about fifty.
constexpr std::size_t max_entries = 128;
constexpr std::size_t max_file_bytes = 1 << 20;

// Finds libraries without loading them, which would run their code.
class Libraries {
public:
    explicit Libraries(const Tree& tree)
        : tree_(tree), cache_(read_file(tree.locate("/etc/ld.so.cache"), 16 << 20).text) {}

    bool lacks(const std::string& name) const {
        // A capture that holds no libraries proves nothing about them.
        if (cache_.empty() && !tree_.has("/usr/lib") && !tree_.has("/usr/lib64")) return false;
        if (contains(name, '/')) return tree_.lacks(name);
        return cache_.find("/" + name + '\0') == std::string::npos &&
               tree_.lacks("/usr/lib64/" + name) && tree_.lacks("/usr/lib/" + name);
    }

private:
    const Tree& tree_;
    std::string cache_;
};

Strings what_it_lacks(const DatEntry& entry, const Tree& tree, const Libraries& libraries) {
    Strings lacks;
    const std::string device = "/sys/class/infiniband/" + entry.device;
    const std::string port = std::to_string(entry.port);
    if (entry.port == 0) {
        const bool address = entry.device.find_first_not_of("0123456789.") == std::string::npos;
        if (!address && tree.lacks("/sys/class/net/" + entry.device)) {
            lacks.push_back("no interface " + excerpt(entry.device));
        }
    } else if (tree.lacks(device)) {
        lacks.push_back("no device " + excerpt(entry.device));
    } else if (tree.lacks(device + "/ports/" + port)) {
        lacks.push_back("no port " + excerpt(entry.device) + ":" + port);
    }
    if (libraries.lacks(entry.library)) lacks.push_back("no library " + excerpt(entry.library));
    return lacks;
}

}  // namespace

std::vector<DatEntry> parse_dat_conf(const std::string& text) {
    std::vector<DatEntry> entries;
    for (std::string line : lines_of(text)) {
        std::replace(line.begin(), line.end(), '\t', ' ');
        // Six fields, then the quoted "device port".
        const Strings quoted = split(line.substr(0, line.find('#')), '"');
        if (quoted.size() < 3) continue;
        const Strings fields = nonempty_pieces(quoted[0], ' ');
        const Strings where = nonempty_pieces(quoted[1], ' ');
        const auto port = where.size() >= 2 ? to_number<std::uint8_t>(where[1]) : std::nullopt;
        if (fields.size() == 6 && port) entries.push_back({fields[0], fields[4], where[0], *port});
    }
    return entries;
}

std::vector<StaleEntry> find_stale_entries(const Tree& tree) {
    std::vector<StaleEntry> stale;
    for (const char* path : {"/etc/dat.conf", "/etc/rdma/dat.conf", "/etc/ofed/dat.conf"}) {
        const FileText file = read_file(tree.locate(path), max_file_bytes);
        if (file.error == EFBIG) stale.push_back({path, "not read, since it is larger than 1 MiB"});
        std::vector<DatEntry> entries = parse_dat_conf(file.text);
        if (entries.empty()) continue;
        if (entries.size() > max_entries) {
            stale.push_back(
                {path, "only the first " + std::to_string(max_entries) + " entries were read"});
            entries.resize(max_entries);
        }
        const Libraries libraries(tree);
        for (const DatEntry& entry : entries) {
            const Strings lacks = what_it_lacks(entry, tree, libraries);
            if (lacks.empty()) continue;
            stale.push_back({path, excerpt(entry.name) + " (" + join(lacks, ", ") + ")"});
        }
    }
    return stale;
}

}  // namespace ibp
