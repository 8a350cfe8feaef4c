#include "probe/sysfs/gpus.h"

#include "os/files.h"
#include "probe/privileged/pci_config.h"

namespace ibp {
namespace {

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
    const bool enterprise = any(Strings{".el", ".amzn", "-default"}, [&](const std::string& mark) {
        return release.find(mark) != std::string::npos;
    });
    return enterprise && *major >= 4 ? Access::unknown : Access::old_kernel;
}

// amdgpu needs no module of its own where the kernel takes peer memory, and may leave no folder.
bool kernel_may_take_peer_memory(const Tree& tree) {
    const FileText symbols = read_file(tree.locate("/proc/kallsyms"), 64 << 20);
    return symbols.error == 0
               ? symbols.text.find(" ib_register_peer_memory_client") != std::string::npos
               : tree.live();
}

}  // namespace

std::vector<Gpus> find_gpus(const Tree& tree) {
    if (tree.live() && !has_gpu_driver()) return {};
    const std::string bus = "/sys/bus/pci/devices/";
    std::map<Make, Strings> found;
    for (const std::string& address : list_folder(tree.locate(bus))) {
        const std::string driver =
            gpu_driver_of([&](const std::string& path) { return tree.locate(path); }, address);
        if (driver.empty()) continue;
        Strings& addresses = found[driver == "nvidia" ? Make::nvidia : Make::amd];
        if (addresses.size() < 128) addresses.push_back(address);
    }
    std::vector<Gpus> gpus;
    gpus.reserve(found.size());
    for (const auto& [make, addresses] : found) gpus.push_back({make, addresses});
    return gpus;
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
    if (version.find("Open Kernel Module") != std::string::npos) return by_kernel;
    return version.find("Kernel Module") != std::string::npos ? Access::closed_module
                                                              : Access::unknown;
}

// NVIDIA's own mark is in the VPD, which a job may not read.
bool manages_nvswitch(const Tree& tree, const Adapter& device, const Hardware& hardware) {
    if (one_of(hardware.board_id, {"MT_0000001121", "NVD0000000079"})) return true;  // B200, B300
    // No card for data has four functions on two lanes.
    const std::string& address = device.pci_address;
    if (hardware.model != "MT4129" || address.empty()) return false;
    const std::string slot = "/sys/bus/pci/devices/" + address.substr(0, address.size() - 1);
    return tree.has(slot + "3") && tree.value(slot + address.back() + "/max_link_width") == "2";
}

}  // namespace ibp
