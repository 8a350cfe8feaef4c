#include "probe/privileged/pci_config.h"

#include <fcntl.h>

#include <set>

#include "model/keyed_write.h"
#include "os/child.h"
#include "os/files.h"

namespace ibp {
namespace {

std::string pci_folder(const std::string& address) { return "/sys/bus/pci/devices/" + address; }

std::string value_at(const Locate& locate, const std::string& path) {
    return std::string(trim(read_file(locate(path), 4096).text));
}

// Fewer than `size` if there are no more, or if the caller may not read them.
std::string bytes_at(const Locate& locate, const std::string& path, unsigned offset,
                     std::size_t size) {
    const Fd file(open(locate(path).c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    std::string bytes(size, '\0');
    const ssize_t got = file ? pread(file.get(), bytes.data(), size, offset) : 0;
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
}

// 0 if it cannot be read. Each is an access to the bus, so no more are read than are needed.
unsigned config_word(const Locate& locate, const std::string& address, unsigned offset) {
    const std::string bytes = bytes_at(locate, pci_folder(address) + "/config", offset, 2);
    if (bytes.size() < 2) return 0;
    return static_cast<std::uint8_t>(bytes[0]) + 256U * static_cast<std::uint8_t>(bytes[1]);
}

bool acs_redirects(const Locate& locate, const std::string& bridge) {
    constexpr unsigned first_extended_capability = 0x100;
    constexpr unsigned acs = 0x000d;
    constexpr unsigned request_or_completion_redirect = 0x0c;
    constexpr unsigned direct_translated = 0x40;  // set only by a site that has chosen ATS
    unsigned offset = first_extended_capability;
    for (int left = 64; left > 0 && offset >= first_extended_capability; --left) {
        if (config_word(locate, bridge, offset) == acs) {
            const unsigned control = config_word(locate, bridge, offset + 6);
            return (control & request_or_completion_redirect) != 0 &&
                   (control & direct_translated) == 0;
        }
        offset = config_word(locate, bridge, offset + 2) >> 4U & 0xffcU;
    }
    return false;
}

// Virtual machines need ACS, and so does Grace, which as an Arm processor shows no "flags".
bool is_bare_x86(const Locate& locate) {
    const std::string cpu = "\n" + bytes_at(locate, "/proc/cpuinfo", 0, 4096);
    return holds(cpu, "\nflags") &&
           !contains(split(between(cpu, "\nflags", '\n'), ' '), "hypervisor");
}

// From ConnectX-8 on, Data Direct needs some of the redirects on.
bool may_use_data_direct(const Locate& locate, const std::string& address) {
    const std::string id = value_at(locate, pci_folder(address) + "/device");
    return value_at(locate, pci_folder(address) + "/vendor") == "0x15b3" && id >= "0x1023" &&
           id < "0x1100";
}

// From the root port down.
Strings bridges_above(const Locate& locate, const std::string& address) {
    return filtered(split(real_path(locate(pci_folder(address))), '/'), [&](const auto& name) {
        return split(name, ':').size() == 3 && name != address;
    });
}

// Those between two devices, if they share a root port and the upstream port of a switch below it.
Strings bridges_between(const Strings& one, const Strings& other) {
    const auto [rest, others_rest] =
        std::mismatch(one.begin(), one.end(), other.begin(), other.end());
    if (rest - one.begin() < 2) return {};
    Strings bridges(rest, one.end());
    bridges.insert(bridges.end(), others_rest, other.end());
    return bridges;
}

void find_redirects(const Locate& locate, const std::string& adapter, const Strings& gpus,
                    std::vector<Redirect>& redirects) {
    const Strings above = bridges_above(locate, adapter);
    std::set<std::string> seen;
    for (const std::string& gpu : gpus) {
        for (const std::string& bridge : bridges_between(above, bridges_above(locate, gpu))) {
            if (seen.insert(bridge).second && acs_redirects(locate, bridge)) {
                redirects.push_back({bridge, adapter, gpu});
            }
        }
    }
}

// Reading VPD is slow, so a card that has the lanes to carry data is not asked.
bool vpd_names_nvswitch(const Locate& locate, const std::string& device) {
    const std::string folder = "/sys/class/infiniband/" + device + "/device";
    return to_number<int>(value_at(locate, folder + "/max_link_width")).value_or(0) < 8 &&
           holds(bytes_at(locate, folder + "/vpd", 0, 1024), "SW_MNG");
}

PciConfig look_at_pci(const Locate& locate, const Strings& ignore_devices) {
    Strings gpus;
    for (const std::string& address :
         is_bare_x86(locate) ? list_folder(locate(pci_folder(""))) : Strings()) {
        if (gpus.size() < 256 && !gpu_driver_of(locate, address).empty()) gpus.push_back(address);
    }
    PciConfig config;
    for (const std::string& device : list_folder(locate("/sys/class/infiniband"), 1024)) {
        std::string address =
            base_name(read_link(locate("/sys/class/infiniband/" + device) + "/device"));
        if (!contains(address, ':')) address.clear();
        if (is_named_by(ignore_devices, device, address)) continue;
        if (exists(locate(pci_folder(address) + "/physfn"))) continue;
        if (vpd_names_nvswitch(locate, device)) {
            // Only some of the card's functions need have the mark.
            config.nvswitch_devices.push_back(
                address.empty() ? device : address.substr(0, address.size() - 1) + "*");
        } else if (!address.empty() && !may_use_data_direct(locate, address)) {
            find_redirects(locate, address, gpus, config.redirects);
        }
    }
    return config;
}

}  // namespace

bool has_gpu_driver() { return exists("/sys/module/nvidia") || exists("/sys/module/amdgpu"); }

// A card of the VGA class may only drive a display, and most of those cannot do GPUDirect.
std::string gpu_driver_of(const Locate& locate, const std::string& address) {
    const std::string pci_class = value_at(locate, pci_folder(address) + "/class").substr(0, 6);
    if (!one_of(pci_class, {"0x0302", "0x0380", "0x1200"})) return "";
    const std::string driver = base_name(read_link(locate(pci_folder(address)) + "/driver"));
    return one_of(driver, {"nvidia", "amdgpu"}) ? driver : "";
}

std::string read_pci_config(const Locate& locate, const Strings& ignore_devices,
                            Deadline deadline) {
    return ask_worker([&] { return keyed::write(look_at_pci(locate, ignore_devices)); }, deadline)
        .output;
}

std::string read_own_pci_config(const Strings& ignore_devices, Deadline deadline) {
    if (geteuid() != 0 || !has_gpu_driver()) return {};
    return read_pci_config([](const std::string& path) { return path; }, ignore_devices, deadline);
}

}  // namespace ibp
