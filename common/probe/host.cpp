#include "probe/host.h"

#include <sys/statvfs.h>

#include <cerrno>

#include "os/files.h"
#include "probe/sysfs.h"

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

// The module that gives a PCI function its RDMA device; empty if it is no adapter.
std::string module_for(const std::string& pci_class, const Tree& tree, const std::string& folder,
                       bool& fabric) {
    const std::string vendor = tree.value(folder + "/vendor");
    const std::string id = tree.value(folder + "/device");
    fabric = pci_class != "0x0200";
    if (vendor == "0x15b3") {
        // A ConnectX-3 that can do both may have been set to "eth", or have sensed "auto (eth)".
        const std::string types =
            tree.value(folder + "/mlx4_port1") + tree.value(folder + "/mlx4_port2");
        if (!types.empty()) fabric = types.find("ib") != std::string::npos;
        // ConnectX-3 and older have ids below 0x1011, or from 0x6340 to 0x676e.
        return id < "0x1011" || starts_with(id, "0x6") ? "mlx4_ib" : "mlx5_ib";
    }
    if (vendor == "0x8086" && pci_class == "0x0208") return "hfi1";
    if (one_of(vendor, {"0x1077", "0x1fc1"}) && pci_class == "0x0c06") return "ib_qib";
    fabric = vendor == "0x1d0f" && starts_with(id, "0xefa");
    return fabric ? "efa" : "";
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
    host.lacks_rdma_cm = !exists("/dev/infiniband/rdma_cm") && errno == ENOENT;
}

std::vector<BareCard> find_bare_cards(const Tree& tree, const Strings& ignored) {
    const std::string bus = "/sys/bus/pci/devices/";
    std::vector<BareCard> cards;
    for (const std::string& address : list_folder(tree.locate(bus))) {
        const std::string folder = bus + address;
        if (matches_any(ignored, address)) continue;
        // Ethernet, InfiniBand (two codes), fabric, and the "other" of a ConnectX-3 with both.
        const std::string pci_class = tree.value(folder + "/class").substr(0, 6);
        if (!one_of(pci_class, {"0x0200", "0x0207", "0x0c06", "0x0208", "0x0280"})) continue;
        if (tree.has(folder + "/infiniband") || tree.has(folder + "/physfn")) continue;

        BareCard card;
        card.address = address;
        card.module = module_for(pci_class, tree, folder, card.fabric);
        card.bound_driver = tree.link_name(folder, "driver");
        // Virtual functions, above, and cards kept for guests are bare on purpose.
        const bool for_guests = card.bound_driver.find("vfio") != std::string::npos ||
                                one_of(card.bound_driver, {"pci-stub", "pciback"});
        if (!card.module.empty() && !for_guests) cards.push_back(card);
    }
    return cards;
}

}  // namespace ibp
