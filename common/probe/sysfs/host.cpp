#include "probe/sysfs/host.h"

#include <sys/statvfs.h>

#include <cerrno>

#include "os/files.h"
#include "os/identity.h"

namespace ibp {
namespace {

// Libraries are looked for in the text of ld.so.cache, since loading one would run its code.
std::string read_loader_cache(const Tree& tree) {
    return read_file(tree.locate("/etc/ld.so.cache"), 16 << 20).text;
}

bool lacks_library(const Tree& tree, const std::string& cache, const std::string& name) {
    // A capture that holds no libraries proves nothing about them.
    if (cache.empty() && !tree.has("/usr/lib") && !tree.has("/usr/lib64")) return false;
    if (contains(name, '/')) return tree.lacks(name);
    return !holds(cache, "/" + name + '\0') && tree.lacks("/usr/lib64/" + name) &&
           tree.lacks("/usr/lib/" + name);
}

// A stock file has about fifty.
constexpr std::size_t max_entries = 128;
constexpr std::size_t max_file_bytes = 1 << 20;

Strings what_it_lacks(const DatEntry& entry, const Tree& tree, const std::string& cache) {
    Strings lacks;
    const std::string device = device_folder(entry.device);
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
    if (lacks_library(tree, cache, entry.library)) {
        lacks.push_back("no library " + excerpt(entry.library));
    }
    return lacks;
}

bool is_exhausted(const Tree& tree, const std::string& folder, const std::string& device,
                  bool wants_handle) {
    // From "mlx5_0 hca_handle=2 hca_object=max".
    const auto figures_in = [&](const char* file) {
        return assignments_in(between("\n" + tree.text(folder + file), "\n" + device + " ", '\n'));
    };
    const auto limits = figures_in("/rdma.max");
    const auto usage = figures_in("/rdma.current");
    const auto has_less_than = [&](std::int64_t needed, const char* key) {
        const auto limit = to_number(value_or(limits, key));  // nothing for "max"
        return limit && *limit - to_number(value_or(usage, key)).value_or(0) < needed;
    };
    // One call can need several objects, and gives them back when it fails.
    return (wants_handle && has_less_than(1, "hca_handle")) || has_less_than(32, "hca_object");
}

}  // namespace

Host read_host(const Tree& tree) {
    Host host;
    const std::string mlx4 = "/sys/module/mlx4_core/parameters/";
    host.log_num_mtt = to_number<int>(tree.value(mlx4 + "log_num_mtt")).value_or(-1);
    if (host.log_num_mtt >= 0) {
        host.log_mtts_per_seg = to_number<int>(tree.value(mlx4 + "log_mtts_per_seg")).value_or(-1);
        const auto memory = parse_size(between(tree.text("/proc/meminfo"), "MemTotal:", '\n'));
        host.memory = static_cast<std::int64_t>(memory.value_or(Limit{0}));
        host.page_size = static_cast<std::int64_t>(tree.page_size());
    }
    if (!tree.live()) return host;

    struct statvfs shm {};
    // A tmpfs without a size has no blocks to count.
    if (statvfs("/dev/shm", &shm) == 0 && shm.f_blocks > 0) {
        host.shm_free = static_cast<std::int64_t>(shm.f_bavail * shm.f_frsize);
    }
    host.lacks_rdma_cm = tree.lacks("/dev/infiniband/rdma_cm");
    return host;
}

void find_net_plugin(const Tree& tree, const std::vector<Adapter>& devices,
                     const JobSettings& settings, JobFacts& job) {
    const auto is_efa = [&](const Adapter& device) {
        return tree.link_name(device_folder(device.name) + "/device", "driver") == "efa";
    };
    if (!any(devices, is_efa)) return;

    Strings names;
    for (const std::string& item : nonempty_pieces(settings.value("NCCL_NET_PLUGIN"), ',')) {
        extend(names, {item, "libnccl-net-" + item + ".so"});
    }
    if (names.empty()) names = {"libnccl-net.so", "librccl-net.so"};
    const auto holds_it = [&](const std::string& folder) {
        return any(names, [&](const std::string& name) { return tree.has(folder + "/" + name); });
    };
    const std::string cache = read_loader_cache(tree);
    const auto is_known = [&](auto& name) { return !lacks_library(tree, cache, name); };
    job.lacks_net_plugin =
        !any(names, is_known) &&
        !any(nonempty_pieces(environment_value("LD_LIBRARY_PATH"), ':'), holds_it);
    for (const char* folder : {"/usr/local/lib", "/opt/aws-ofi-nccl/lib",
                               "/opt/amazon/ofi-nccl/lib", "/opt/amazon/ofi-nccl/lib64"}) {
        if (job.lacks_net_plugin && holds_it(folder)) job.unused_net_plugin = folder;
    }
}

std::vector<DatEntry> parse_dat_conf(const std::string& text) {
    std::vector<DatEntry> entries;
    for (const std::string& line : lines_of(text)) {
        // Six fields, then the quoted "device port".
        const Strings quoted = split(line.substr(0, line.find('#')), '"');
        if (quoted.size() < 3) continue;
        const Strings fields = fields_of(quoted[0]);
        const Strings where = fields_of(quoted[1]);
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
        const std::string cache = read_loader_cache(tree);
        for (const DatEntry& entry : entries) {
            const Strings lacks = what_it_lacks(entry, tree, cache);
            if (lacks.empty()) continue;
            stale.push_back({path, excerpt(entry.name) + " (" + join(lacks, ", ") + ")"});
        }
    }
    return stale;
}

std::string find_exhausted_cgroup(const Tree& tree, const std::string& device, bool wants_handle) {
    for (const std::string& line : tree.lines("/proc/self/cgroup")) {
        // "0::/path" under cgroup v2, and "7:rdma:/path" under v1.
        const Strings fields = split(line, ':');
        if (fields.size() < 3 || !one_of(fields[1], {"", "rdma"})) continue;
        const std::string top = fields[1].empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/rdma";
        Strings path = nonempty_pieces(join({fields.begin() + 2, fields.end()}, ":"), '/');
        for (path.insert(path.begin(), top); !path.empty(); path.pop_back()) {
            const std::string folder = join(path, "/");
            if (is_exhausted(tree, folder, device, wants_handle)) return folder + "/rdma.max";
        }
    }
    return "";
}

}  // namespace ibp
