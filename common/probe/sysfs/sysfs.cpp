#include "probe/sysfs/sysfs.h"

#include <cerrno>
#include <stdexcept>
#include <thread>

#include "model/address.h"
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

bool is_zero(const std::string& hex) { return hex.find_first_not_of("0:x") == std::string::npos; }

std::string read_link_layer(const Tree& tree, const std::string& folder, bool active) {
    std::string link_layer = tree.value(folder + "/link_layer");
    if (!link_layer.empty()) return link_layer;
    // Kernels from before RoCE have no such file, and only InfiniBand gives an active port a LID.
    const bool infiniband =
        tree.lacks(folder + "/link_layer") || (active && !is_zero(tree.value(folder + "/lid")));
    return infiniband ? "InfiniBand" : "";
}

std::string read_state(const Tree& tree, const std::string& folder) {
    std::string state = label(tree.value(folder + "/state"));
    // ARMED is the last state before ACTIVE, and lasts a moment.
    for (int looks = 10; state == "ARMED" && tree.live() && looks > 0; --looks) {
        std::this_thread::sleep_for(Milliseconds(50));
        state = label(tree.value(folder + "/state"));
    }
    return state;
}

Port read_port(const Tree& tree, const std::string& device, int number, bool gids_are_shown) {
    const std::string folder = folder_of(device) + "/ports/" + std::to_string(number);
    Port port;
    port.number = number;
    port.state = read_state(tree, folder);
    port.link_layer = read_link_layer(tree, folder, port.active());
    port.lacks_gid_table = port.ethernet() && gids_are_shown && tree.lacks(folder + "/gids/0");
    if (port.lacks_gid_table) return port;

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
    if (!port.netdev.empty()) {
        const std::string mtu = tree.value("/sys/class/net/" + port.netdev + "/mtu");
        port.mtu = to_number<std::uint16_t>(mtu).value_or(0);
    }
    return port;
}

}  // namespace

// A RoCE port's GIDs are its interfaces' addresses. Tables have holes, and v2 is what jobs use.
void find_address(const Tree& tree, const std::string& folder, Port& port) {
    // Counted rather than listed: there can be a thousand, and the address is among the first.
    int entries = 0;
    for (; entries < 65536; ++entries) {
        const std::string index = std::to_string(entries);
        const FileText gid = read_file(tree.locate(folder + "/gids/" + index), tree.page_size());
        if (gid.error == ENOENT) break;
        // Some kernels answer EINVAL for an empty entry. Any other error may hide the address.
        if (gid.error != 0 && gid.error != EINVAL) return;
        const GidKind kind =
            classify_gid(parse_gid(std::string(trim(gid.text))).value_or(Gid()), true);
        if (kind == GidKind::empty) continue;
        if (port.netdev.empty()) port.netdev = tree.value(folder + "/gid_attrs/ndevs/" + index);
        if (kind == GidKind::link_local) continue;
        const bool v2 = tree.value(folder + "/gid_attrs/types/" + index) == "RoCE v2";
        if (v2 || port.address_gid < 0) port.address_gid = entries;
        port.address_is_v2 = v2;
        if (v2) break;
    }
    port.lacks_address = entries > 0 && port.address_gid < 0;
}

std::vector<Adapter> list_devices(const Tree& tree) {
    const Strings names = tree.list("/sys/class/infiniband", max_devices + 1);
    if (names.size() > max_devices) {
        throw std::length_error("there are more than " + counted(max_devices, "device"));
    }
    std::vector<Adapter> devices;
    for (const std::string& name : names) {
        Adapter& device = devices.emplace_back();
        device.name = name;
        const std::string parent = tree.link_name(folder_of(name), "device");
        if (contains(parent, ':')) device.pci_address = parent;
    }
    return devices;
}

// A slot's address is its card's without the function. A card behind a switch of its own gets
// none: the slot above it could as well be that of a riser with other cards on it.
void find_slots(const Tree& tree, std::vector<Adapter>& devices) {
    const auto is_on_pci = [](const Adapter& device) { return !device.pci_address.empty(); };
    if (!any(devices, is_on_pci)) return;
    const std::string folder = "/sys/bus/pci/slots/";
    for (const std::string& slot : list_folder(tree.locate(folder))) {
        // Firmware gives 0 to what has no number, and the kernel makes 0-1 and so on of the rest.
        if (slot == "0" || starts_with(slot, "0-")) continue;
        const std::string address = tree.value(folder + slot + "/address") + ".";
        for (Adapter& device : devices) {
            if (starts_with(device.pci_address, address)) device.slot = slot;
        }
    }
}

std::map<std::string, std::string> list_uverbs(const Tree& tree) {
    const std::string folder = "/sys/class/infiniband_verbs";
    std::map<std::string, std::string> entries;
    for (const std::string& name : tree.list(folder)) {
        if (!starts_with(name, "uverbs")) continue;
        const std::string file = folder + "/" + name + "/ibdev";
        const std::string device = tree.value(file);
        if (!device.empty() || !tree.lacks(file)) entries[device] = name;
    }
    return entries;
}

bool shows_gids(const Tree& tree, const std::vector<Adapter>& devices) {
    return tree.live() || !any(devices, [&](const Adapter& device) {
               const std::string port = folder_of(device.name) + "/ports/1";
               return tree.value(port + "/link_layer") == "InfiniBand" &&
                      tree.lacks(port + "/gids");
           });
}

Adapter::Skipped reason_to_skip(const Tree& tree, const std::string& device, bool has_uverbs) {
    using Skipped = Adapter::Skipped;
    const std::string folder = folder_of(device);
    const std::string type = lower(label(tree.value(folder + "/node_type")));
    if (starts_with(type, "usnic")) return Skipped::usnic;
    // Xeon Phi's scif.
    if (starts_with(device, "scif") || type == "switch") return Skipped::no_adapter;
    // An SMI sub-device has no uverbs entry, though its parent, on the same PCI function, has.
    const bool smi =
        !has_uverbs && (starts_with(device, "smi") ||
                        (tree.live() && tree.has(folder + "/device/infiniband_verbs")));
    return smi ? Skipped::no_adapter : Skipped::no;
}

Hardware read_hardware(const Tree& tree, const std::string& device) {
    const std::string parent = folder_of(device) + "/device";
    Hardware hardware;
    // Drivers keep these in memory. It is a port's files that cost firmware commands.
    hardware.model = tree.value(folder_of(device) + "/hca_type").substr(0, 128);
    hardware.board_id = tree.value(folder_of(device) + "/board_id").substr(0, 128);
    hardware.firmware = tree.value(folder_of(device) + "/fw_ver");
    const std::string guid = tree.value(folder_of(device) + "/node_guid");
    hardware.lacks_guid = !guid.empty() && is_zero(guid);
    if (!hardware.lacks_guid) hardware.guid = guid.substr(0, 128);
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

std::vector<Port> read_ports(const Tree& tree, const std::string& device, bool gids_are_shown) {
    std::vector<Port> ports;
    for (const std::string& name : tree.list(folder_of(device) + "/ports", max_ports + 1)) {
        const auto number = to_number<std::uint16_t>(name);
        if (number) ports.push_back(read_port(tree, device, *number, gids_are_shown));
    }
    if (ports.size() > max_ports) {
        throw std::length_error("there are more than " + counted(max_ports, "port"));
    }
    return ports;
}

}  // namespace ibp
