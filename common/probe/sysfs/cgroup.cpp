#include "probe/sysfs/cgroup.h"

#include "os/files.h"

namespace ibp {
namespace {

Strings lines_in(const Tree& tree, const std::string& path) {
    return split(read_file(tree.locate(path), 1 << 20).text, '\n');
}

// From "mlx5_0 hca_handle=2 hca_object=max". Nothing for "max".
std::optional<std::int64_t> figure(const Strings& lines, const std::string& device,
                                   const std::string& key) {
    for (const std::string& line : lines) {
        if (!starts_with(line, device + " ")) continue;
        for (const std::string& word : nonempty_pieces(line, ' ')) {
            if (starts_with(word, key + "=")) return to_number(word.substr(key.size() + 1));
        }
    }
    return std::nullopt;
}

bool is_exhausted(const Tree& tree, const std::string& folder, const std::string& device,
                  bool wants_handle) {
    const Strings limits = lines_in(tree, folder + "/rdma.max");
    const Strings usage = lines_in(tree, folder + "/rdma.current");
    const auto has_less_than = [&](std::int64_t needed, const std::string& key) {
        const auto limit = figure(limits, device, key);
        return limit && *limit - figure(usage, device, key).value_or(0) < needed;
    };
    // One call can need several objects, and gives them back when it fails.
    return (wants_handle && has_less_than(1, "hca_handle")) || has_less_than(32, "hca_object");
}

}  // namespace

std::string find_exhausted_cgroup(const Tree& tree, const std::string& device, bool wants_handle) {
    for (const std::string& line : lines_in(tree, "/proc/self/cgroup")) {
        // "0::/path" under cgroup v2, and "7:rdma:/path" under v1.
        const Strings fields = split(line, ':');
        if (fields.size() < 3 || !one_of(fields[1], {"", "rdma"})) continue;
        const std::string top = fields[1].empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/rdma";
        Strings path = nonempty_pieces(join({fields.begin() + 2, fields.end()}, ":"), '/');
        for (path.insert(path.begin(), top); !path.empty(); path.pop_back()) {
            if (is_exhausted(tree, join(path, "/"), device, wants_handle)) {
                return join(path, "/") + "/rdma.max";
            }
        }
    }
    return "";
}

}  // namespace ibp
