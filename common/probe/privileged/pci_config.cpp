#include "probe/privileged/pci_config.h"

#include <fcntl.h>

#include <set>

#include "os/fd.h"
#include "os/files.h"
#include "probe/sysfs/gpus.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

std::string pci_folder(const std::string& address) { return "/sys/bus/pci/devices/" + address; }

// Fewer than `size` if there are no more, or if the caller may not read them.
std::string bytes_at(const Tree& tree, const std::string& path, unsigned offset, std::size_t size) {
    const Fd file(open(tree.locate(path).c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    std::string bytes(size, '\0');
    const ssize_t got = file ? pread(file.get(), bytes.data(), size, offset) : 0;
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
}

// 0 if it cannot be read. Each is an access to the bus, so no more are read than are needed.
unsigned config_word(const Tree& tree, const std::string& address, unsigned offset) {
    const std::string bytes = bytes_at(tree, pci_folder(address) + "/config", offset, 2);
    if (bytes.size() < 2) return 0;
    return static_cast<std::uint8_t>(bytes[0]) + 256U * static_cast<std::uint8_t>(bytes[1]);
}

bool acs_redirects(const Tree& tree, const std::string& bridge) {
    constexpr unsigned first_extended_capability = 0x100;
    constexpr unsigned acs = 0x000d;
    constexpr unsigned request_or_completion_redirect = 0x0c;
    constexpr unsigned direct_translated = 0x40;  // set only by a site that has chosen ATS
    unsigned offset = first_extended_capability;
    for (int left = 64; left > 0 && offset >= first_extended_capability; --left) {
        if (config_word(tree, bridge, offset) == acs) {
            const unsigned control = config_word(tree, bridge, offset + 6);
            return (control & request_or_completion_redirect) != 0 &&
                   (control & direct_translated) == 0;
        }
        offset = config_word(tree, bridge, offset + 2) >> 4U & 0xffcU;
    }
    return false;
}

// Virtual machines need ACS, and so does Grace, which as an Arm processor shows no "flags".
bool is_bare_x86(const Tree& tree) {
    for (const std::string& line : split(bytes_at(tree, "/proc/cpuinfo", 0, 4096), '\n')) {
        if (starts_with(line, "flags")) return !contains(split(line, ' '), "hypervisor");
    }
    return false;
}

// From ConnectX-8 on, Data Direct needs some of the redirects on.
bool may_use_data_direct(const Tree& tree, const std::string& address) {
    const std::string id = tree.value(pci_folder(address) + "/device");
    return tree.value(pci_folder(address) + "/vendor") == "0x15b3" && id >= "0x1023" &&
           id < "0x1100";
}

// From the root port down.
Strings bridges_above(const Tree& tree, const std::string& address) {
    Strings bridges;
    for (const std::string& name : split(real_path(tree.locate(pci_folder(address))), '/')) {
        if (split(name, ':').size() == 3 && name != address) bridges.push_back(name);
    }
    return bridges;
}

// Those between two devices, if they share a root port and the upstream port of a switch below it.
Strings bridges_between(const Strings& one, const Strings& other) {
    const auto [rest, others_rest] =
        std::mismatch(one.begin(), one.end(), other.begin(), other.end());
    if (rest - one.begin() < 2) return {};
    Strings between(rest, one.end());
    between.insert(between.end(), others_rest, other.end());
    return between;
}

void find_redirects(const Tree& tree, const std::string& adapter, const Strings& gpus,
                    std::vector<Redirect>& redirects) {
    const Strings above = bridges_above(tree, adapter);
    std::set<std::string> seen;
    for (const std::string& gpu : gpus) {
        for (const std::string& bridge : bridges_between(above, bridges_above(tree, gpu))) {
            if (seen.insert(bridge).second && acs_redirects(tree, bridge)) {
                redirects.push_back({bridge, adapter, gpu});
            }
        }
    }
}

// Reading VPD is slow, so a card that has the lanes to carry data is not asked.
bool vpd_names_nvswitch(const Tree& tree, const std::string& device) {
    const std::string folder = "/sys/class/infiniband/" + device + "/device";
    return to_number<int>(tree.value(folder + "/max_link_width")).value_or(0) < 8 &&
           bytes_at(tree, folder + "/vpd", 0, 1024).find("SW_MNG") != std::string::npos;
}

}  // namespace

PciConfig read_pci_config(const Tree& tree, const Strings& ignore_devices) {
    Strings gpus;
    for (const Gpus& kind : is_bare_x86(tree) ? find_gpus(tree) : std::vector<Gpus>()) {
        gpus.insert(gpus.end(), kind.addresses.begin(), kind.addresses.end());
    }
    PciConfig config;
    for (const Adapter& device : list_devices(tree)) {
        const std::string& address = device.pci_address;
        if (is_named_by(ignore_devices, device.name, address)) continue;
        if (tree.has(pci_folder(address) + "/physfn")) continue;
        if (vpd_names_nvswitch(tree, device.name)) {
            // Only some of the card's functions need have the mark.
            config.nvswitch_devices.push_back(
                address.empty() ? device.name : address.substr(0, address.size() - 1) + "*");
        } else if (!address.empty() && !may_use_data_direct(tree, address)) {
            find_redirects(tree, address, gpus, config.redirects);
        }
    }
    return config;
}

}  // namespace ibp
