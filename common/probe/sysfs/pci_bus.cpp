#include "os/files.h"
#include "probe/privileged/pci_config.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

constexpr const char* bus = "/sys/bus/pci/devices/";

using Kind = BareCard::Kind;

struct Family {
    std::string_view vendor;
    std::string_view module;
    Kind kind;
    std::string_view ids;  // how its PCI device ids begin; empty for all
};

// The first row that fits counts. Mellanox's kind is decided by the card's class.
constexpr Family families[] = {
    {"0x15b3", "mlx4_ib", Kind::ethernet, "0x100 0x1010 0x6"},  // ConnectX-3 and older
    {"0x15b3", "mlx5_ib", Kind::ethernet, ""},
    {"0x8086", "hfi1", Kind::fabric, "0x24f0 0x24f1"},  // Omni-Path
    {"0x434e", "hfi1", Kind::fabric, ""},               // Cornelis
    {"0x1077", "ib_qib", Kind::fabric, "0x7220 0x7322"},
    {"0x1fc1", "ib_qib", Kind::fabric, ""},
    {"0x1d0f", "efa", Kind::fabric, "0xefa"},
    {"0x14e4", "bnxt_re", Kind::onboard,
     "0x1605 0x1614 0x16c0 0x16ce 0x16cf 0x16d6 0x16d7 0x16d8 0x16d9 0x16df 0x16e2 0x16e3 0x16eb "
     "0x16ed 0x16ef 0x16f0 0x16f1 0x175 0x176 0x1803 0x1804 0x1805 0xd80"},
    {"0x8086", "irdma", Kind::onboard,  // E810, E822, E823 and X722
     "0x124c 0x124d 0x124e 0x124f 0x151d 0x1591 0x1592 0x1593 0x1599 0x159a 0x159b 0x188 0x189 "
     "0x37c 0x37d"},
    {"0x1dd8", "ionic_rdma", Kind::onboard, "0x1002"},
};

const Family* family_of(const std::string& vendor, const std::string& id) {
    const auto begins_id = [&](const std::string& start) { return starts_with(id, start); };
    return find_where(families, [&](const Family& family) {
        return family.vendor == vendor && any(split(family.ids, ' '), begins_id);
    });
}

Kind kind_of_mellanox(const Tree& tree, const std::string& folder, const std::string& pci_class) {
    // A ConnectX-3 that can do both may have been set to "eth", or have sensed "auto (eth)".
    const std::string types =
        tree.value(folder + "/mlx4_port1") + tree.value(folder + "/mlx4_port2");
    const bool fabric = types.empty() ? pci_class != "0x0200" : holds(types, "ib");
    return fabric ? Kind::fabric : Kind::ethernet;
}

using Make = Gpus::Make;
using Access = Gpus::Access;

// Where NCCL, RCCL and UCX look.
bool has_peer_memory(const Tree& tree, Make make) {
    const Strings folders =
        make == Make::nvidia
            ? Strings{"module/nvidia_peermem", "module/nv_peer_mem",
                      "kernel/mm/memory_peers/nv_mem", "kernel/mm/memory_peers/nv_mem_nc"}
            : Strings{"kernel/mm/memory_peers/amdkfd", "kernel/memory_peers/amdkfd",
                      "memory_peers/amdkfd"};
    return any(folders, [&](const std::string& folder) { return tree.has("/sys/" + folder); });
}

// Adapters can take dma-buf from Linux 5.12 on, and in whichever older kernels it was added to.
Access access_by_kernel(const Tree& tree) {
    const std::string release = tree.value("/proc/sys/kernel/osrelease");
    const Strings parts = split(release + ".", '.');
    const auto major = to_number<int>(parts[0]);
    const auto minor = to_number<int>(parts[1]);
    if (!major || !minor) return Access::unknown;
    if (std::pair(*major, *minor) >= std::pair(5, 12)) return Access::dma_buf;
    const bool enterprise = any(Strings{".el", ".amzn", "-default"},
                                [&](const std::string& mark) { return holds(release, mark); });
    return enterprise && *major >= 4 ? Access::unknown : Access::old_kernel;
}

// amdgpu needs no module of its own where the kernel takes peer memory, and may leave no folder.
bool kernel_may_take_peer_memory(const Tree& tree) {
    const FileText symbols = read_file(tree.locate("/proc/kallsyms"), 64 << 20);
    return symbols.error == 0 ? holds(symbols.text, " ib_register_peer_memory_client")
                              : tree.live();
}

Access find_access(const Tree& tree, Make make) {
    if (has_peer_memory(tree, make)) return Access::peer_memory;
    const Access by_kernel = access_by_kernel(tree);
    if (make == Make::amd) {
        const bool doubt = by_kernel == Access::old_kernel && kernel_may_take_peer_memory(tree);
        return doubt ? Access::unknown : by_kernel;
    }
    // Only NVIDIA's open module exports dma-buf.
    const std::string version = tree.value("/proc/driver/nvidia/version");
    if (holds(version, "Open Kernel Module")) return by_kernel;
    return holds(version, "Kernel Module") ? Access::closed_module : Access::unknown;
}

}  // namespace

std::vector<BareCard> find_bare_cards(const Tree& tree) {
    std::vector<BareCard> cards;
    for (const std::string& address : list_folder(tree.locate(bus))) {
        const std::string folder = bus + address;
        // Ethernet, InfiniBand (two codes), fabric, and the "other" of a ConnectX-3 with both.
        const std::string pci_class = tree.value(folder + "/class").substr(0, 6);
        if (!one_of(pci_class, {"0x0200", "0x0207", "0x0c06", "0x0208", "0x0280"})) continue;
        // A virtual function, which has a physfn, is bare on purpose.
        if (!tree.lacks(folder + "/infiniband") || tree.has(folder + "/physfn")) continue;

        const Family* family =
            family_of(tree.value(folder + "/vendor"), tree.value(folder + "/device"));
        const std::string driver = tree.link_name(folder, "driver");
        const bool kept_for_guests =
            holds(driver, "vfio") || one_of(driver, {"pci-stub", "pciback"});
        if (family == nullptr || kept_for_guests) continue;
        cards.push_back({address, driver, std::string(family->module),
                         family->kind == Kind::ethernet ? kind_of_mellanox(tree, folder, pci_class)
                                                        : family->kind});
    }
    return cards;
}

std::vector<Gpus> find_gpus(const Tree& tree) {
    if (tree.live() && !has_gpu_driver()) return {};
    std::map<Make, Strings> found;
    for (const std::string& address : list_folder(tree.locate(bus))) {
        const std::string driver =
            gpu_driver_of([&](const std::string& path) { return tree.locate(path); }, address);
        if (driver.empty()) continue;
        Strings& addresses = found[driver == "nvidia" ? Make::nvidia : Make::amd];
        if (addresses.size() < 128) addresses.push_back(address);
    }
    return mapped(found, [&](auto& make) {
        return Gpus{make.first, make.second, find_access(tree, make.first)};
    });
}

// NVIDIA's own mark is in the VPD, which a job may not read.
bool manages_nvswitch(const Tree& tree, const Adapter& device) {
    // B200 and B300.
    if (one_of(device.hardware.board_id, {"MT_0000001121", "NVD0000000079"})) return true;
    // No card for data has four functions on two lanes.
    const std::string& address = device.pci_address;
    if (device.hardware.model != "MT4129" || address.empty()) return false;
    const std::string slot = bus + address.substr(0, address.size() - 1);
    return tree.has(slot + "3") && tree.value(slot + address.back() + "/max_link_width") == "2";
}

}  // namespace ibp
