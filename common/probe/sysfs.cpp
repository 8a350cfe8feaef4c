#include "probe/sysfs.h"

#include <fnmatch.h>

#include <stdexcept>
#include <thread>

#include "os/deadline.h"
#include "os/files.h"

namespace ibp {
namespace {

std::string folder_of(const std::string& device) { return "/sys/class/infiniband/" + device; }

// "4: ACTIVE" is "ACTIVE".
std::string label(const std::string& value) {
    return std::string(trim(std::string_view(value).substr(value.find(':') + 1)));
}

std::int64_t leading_thousandths(const std::string& value) {
    const auto quantity = to_quantity(value);
    return quantity ? std::min<std::int64_t>(quantity->thousandths, 1'000'000'000) : 0;
}

// A RoCE port's GIDs are its interfaces' addresses. Tables have holes, and v2 is what jobs use.
void find_address(const Tree& tree, const std::string& folder, Port& port) {
    // Counted rather than listed: there can be a thousand, and the address is among the first.
    int entries = 0;
    for (; entries < 65536; ++entries) {
        const std::string index = std::to_string(entries);
        const std::string gid = tree.value(folder + "/gids/" + index);
        if (gid.empty() && !tree.has(folder + "/gids/" + index)) break;
        if (gid.find_first_not_of("0:") == std::string::npos) continue;
        if (port.netdev.empty()) port.netdev = tree.value(folder + "/gid_attrs/ndevs/" + index);
        if (starts_with(gid, "fe80:")) continue;
        const bool v2 = tree.value(folder + "/gid_attrs/types/" + index) == "RoCE v2";
        if (v2 || port.address_gid < 0) port.address_gid = entries;
        if (v2) break;
    }
    port.lacks_address = entries > 0 && port.address_gid < 0;
}

Port read_port(const Tree& tree, const std::string& device, int number) {
    const std::string folder = folder_of(device) + "/ports/" + std::to_string(number);
    Port port;
    port.number = number;
    port.link_layer = tree.value(folder + "/link_layer");
    if (port.link_layer.empty()) port.link_layer = "InfiniBand";
    port.state = label(tree.value(folder + "/state"));
    // ARMED is the last state before ACTIVE, and lasts a moment.
    for (int looks = 10; port.state == "ARMED" && tree.live() && looks > 0; --looks) {
        std::this_thread::sleep_for(Milliseconds(50));
        port.state = label(tree.value(folder + "/state"));
    }

    if (!port.active()) {
        port.physical = label(tree.value(folder + "/phys_state"));
        if (port.ethernet()) port.netdev = tree.value(folder + "/gid_attrs/ndevs/0");
        // Soft-RoCE has no GID while its interface is down.
        if (port.ethernet() && port.netdev.empty()) {
            port.netdev = tree.value(folder_of(device) + "/parent");
        }
        return port;
    }
    port.rate = leading_thousandths(tree.value(folder + "/rate"));
    if (port.link_layer == "InfiniBand") {
        port.gid_prefix = tree.value(folder + "/gids/0").substr(0, 19);
    } else if (port.ethernet() && label(tree.value(folder_of(device) + "/node_type")) != "RNIC") {
        find_address(tree, folder, port);
    }
    return port;
}

}  // namespace

Strings list_devices(const Tree& tree) {
    Strings devices = list_folder(tree.locate(folder_of("")), most_devices + 1);
    if (devices.size() > most_devices) {
        throw std::length_error("there are more than " + std::to_string(most_devices) + " devices");
    }
    return devices;
}

std::map<std::string, std::string> list_uverbs(const Tree& tree) {
    const std::string folder = "/sys/class/infiniband_verbs/";
    std::map<std::string, std::string> entries;
    for (const std::string& name : list_folder(tree.locate(folder))) {
        if (starts_with(name, "uverbs")) entries[tree.value(folder + name + "/ibdev")] = name;
    }
    return entries;
}

bool matches_any(const Strings& globs, const std::string& name) {
    return any(globs, [&](const std::string& glob) {
        return fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    });
}

bool is_adapter(const Tree& tree, const std::string& device, bool has_uverbs) {
    const std::string folder = folder_of(device);
    const std::string type = lower(label(tree.value(folder + "/node_type")));
    // Xeon Phi's scif is no adapter, and Cisco's usNIC works without a verbs provider.
    if (starts_with(device, "scif") || starts_with(type, "usnic") || type == "switch") return false;
    if (has_uverbs) return true;
    // An SMI sub-device has no uverbs entry, though its parent, on the same PCI function, has.
    return !starts_with(device, "smi") &&
           !(tree.live() && tree.has(folder + "/device/infiniband_verbs"));
}

Hardware read_hardware(const Tree& tree, const std::string& device) {
    const std::string parent = folder_of(device) + "/device";
    Hardware hardware;
    hardware.firmware = tree.value(folder_of(device) + "/fw_ver");
    if (!tree.has(parent)) return hardware;
    hardware.driver = tree.link_name(parent, "driver");

    const std::int64_t speed = leading_thousandths(tree.value(parent + "/current_link_speed"));
    const int width =
        to_number<std::uint8_t>(tree.value(parent + "/current_link_width")).value_or(0);
    if (speed > 0 && width > 0) {
        hardware.pcie = thousandths(speed) + " GT/s x" + std::to_string(width);
        // Below 8 GT/s ten bits carry eight; from there on 130 carry 128.
        hardware.pcie_rate = speed < 8000 ? speed * width * 8 / 10 : speed * width * 128 / 130;
    }
    return hardware;
}

std::vector<Port> read_ports(const Tree& tree, const std::string& device) {
    std::vector<Port> ports;
    for (const std::string& name : list_folder(tree.locate(folder_of(device) + "/ports"))) {
        const auto number = to_number<std::uint8_t>(name);
        if (number) ports.push_back(read_port(tree, device, *number));
    }
    return ports;
}

}  // namespace ibp
