#include "probe/sysfs/host.h"

#include <sys/statvfs.h>

#include "os/files.h"

namespace ibp {
namespace {

std::int64_t total_memory(const Tree& tree) {
    const FileText meminfo = read_file(tree.locate("/proc/meminfo"), 65536);
    for (const std::string& line : split(meminfo.text, '\n')) {
        if (!starts_with(line, "MemTotal:")) continue;
        const auto size = parse_size(line.substr(line.find(':') + 1));
        return static_cast<std::int64_t>(value_of(size.value_or(Limit{0})));
    }
    return 0;
}

}  // namespace

void read_host(const Tree& tree, Host& host) {
    const std::string mlx4 = "/sys/module/mlx4_core/parameters/";
    host.log_num_mtt = to_number<int>(tree.value(mlx4 + "log_num_mtt")).value_or(-1);
    if (host.log_num_mtt >= 0) {
        host.log_mtts_per_seg = to_number<int>(tree.value(mlx4 + "log_mtts_per_seg")).value_or(-1);
        host.memory = total_memory(tree);
        host.page_size = static_cast<std::int64_t>(tree.page_size());
    }
    if (!tree.live()) return;

    struct statvfs shm {};
    // A tmpfs without a size has no blocks to count.
    if (statvfs("/dev/shm", &shm) == 0 && shm.f_blocks > 0) {
        host.shm_free = static_cast<std::int64_t>(shm.f_bavail * shm.f_frsize);
    }
    host.lacks_rdma_cm = tree.lacks("/dev/infiniband/rdma_cm");
}

}  // namespace ibp
