#include "probe/sysfs/sysfs.h"

#include <cerrno>
#include <thread>

#include "model/capture.h"
#include "os/deadline.h"
#include "os/files.h"

namespace ibp {
namespace {

// "4: ACTIVE" is "ACTIVE".
std::string label(const std::string& value) {
    return std::string(trim(std::string_view(value).substr(value.find(':') + 1)));
}

std::int64_t leading_thousandths(const std::string& value) {
    const auto quantity = to_quantity(value);
    return quantity ? std::min<std::int64_t>(quantity->thousandths, 1'000'000'000) : 0;
}

bool is_zero(const std::string& hex) { return hex.find_first_not_of("0:x") == std::string::npos; }

std::string read_state(const Tree& tree, const std::string& folder) {
    std::string state = label(tree.value(folder + "/state"));
    // ARMED is the last state before ACTIVE, and lasts a moment.
    for (int looks = 10; state == "ARMED" && tree.live() && looks > 0; --looks) {
        std::this_thread::sleep_for(Milliseconds(50));
        state = label(tree.value(folder + "/state"));
    }
    return state;
}

// mlx5 takes the state of a bond's port from the bond, and its rate from one member.
void read_bond(const Tree& tree, const std::string& device, Port& port) {
    const std::string net = "/sys/class/net/";
    std::int64_t rate = 0;
    bool rate_is_known = true;
    for (const std::string& member : fields_of(tree.value(net + port.netdev + "/bonding/slaves"))) {
        if (++port.bond_size > 32) return;
        const auto value = [&](const char* name) { return tree.value(net + member + "/" + name); };
        // A bond that does not watch its members' links takes them all to be up.
        if (value("bonding_slave/mii_status") == "down" ||
            one_of(value("operstate"), {"down", "lowerlayerdown"})) {
            port.dead_members.push_back(member);
        } else if (value("bonding_slave/state") == "active") {
            const int speed = to_number<int>(value("speed")).value_or(0);
            rate += speed;
            rate_is_known = rate_is_known && speed > 0;
        }
        // Where the cards do not bond RDMA themselves, each member keeps a device and a rate.
        const Strings own = list_folder(tree.locate(net + member + "/device/infiniband"));
        rate_is_known = rate_is_known && (own.empty() || contains(own, device));
    }
    if (rate_is_known && rate > 0) port.rate = std::min<std::int64_t>(rate, 1'000'000'000);
}

// What jobs are best off with is routable, RoCE v2 and IPv4, in that order.
int merit_of(const RoceGid& gid) {
    return (is_routable(gid.address) ? 4 : 0) + (gid.v2 ? 2 : 0) +
           (contains(gid.address, ':') ? 0 : 1);
}

Port read_port(const Tree& tree, const std::string& device, int number, bool gids_are_shown) {
    const std::string folder = port_folder(device, number);
    Port port;
    port.number = number;
    port.link_layer = tree.value(folder + "/link_layer");
    port.lacks_gid_table = port.ethernet() && gids_are_shown && tree.lacks(folder + "/gids/0");
    // Under switchdev, each further port is a representor, whose state costs a firmware command.
    if (port.lacks_gid_table && number > 1) return port;
    port.state = read_state(tree, folder);
    if (port.lacks_gid_table) return port;
    // Kernels from before RoCE have no such file, and only InfiniBand gives an active port a LID.
    if (port.link_layer.empty() && (tree.lacks(folder + "/link_layer") ||
                                    (port.active() && !is_zero(tree.value(folder + "/lid"))))) {
        port.link_layer = "InfiniBand";
    }

    if (!port.active()) {
        port.physical = label(tree.value(folder + "/phys_state"));
        if (!port.ethernet()) return port;
        port.netdev = tree.value(folder + "/gid_attrs/ndevs/0");
        // Soft-RoCE has no GID while its interface is down.
        if (port.netdev.empty()) port.netdev = tree.value(device_folder(device) + "/parent");
        return port;
    }
    port.rate = leading_thousandths(tree.value(folder + "/rate"));
    if (port.link_layer == "InfiniBand") {
        port.gid_prefix = tree.value(folder + "/gids/0").substr(0, 19);
    } else if (port.ethernet() &&
               label(tree.value(device_folder(device) + "/node_type")) != "RNIC") {
        find_address(tree, folder, port);
    }
    if (!port.netdev.empty()) {
        const std::string mtu = tree.value("/sys/class/net/" + port.netdev + "/mtu");
        port.mtu = to_number<std::uint16_t>(mtu).value_or(0);
        read_bond(tree, device, port);
    }
    return port;
}

}  // namespace

// A RoCE port's GIDs are its interfaces' addresses. There can be a thousand entries, and the kernel
// takes the first that is free. So a few empty ones after a good address end the search.
void find_address(const Tree& tree, const std::string& folder, Port& port) {
    constexpr int perfect = 7;
    int best = -1;
    int entries = 0;
    for (int end = 65536; entries < end && port.gids.size() < max_roce_gids; ++entries) {
        const std::string index = std::to_string(entries);
        const FileText file = tree.attribute(folder + "/gids/" + index);
        if (file.error == ENOENT) break;
        // Some kernels answer EINVAL for an empty entry. Any other error may hide the address.
        if (file.error != 0 && file.error != EINVAL) return;
        const Gid gid = parse_gid(file.text).value_or(Gid());
        const GidKind kind = classify_gid(gid, true);
        if (kind == GidKind::empty || (kind == GidKind::link_local && !port.netdev.empty())) {
            continue;
        }
        const std::string interface = tree.value(folder + "/gid_attrs/ndevs/" + index);
        if (port.netdev.empty()) port.netdev = interface;
        if (kind == GidKind::link_local) continue;
        const bool v2 = tree.value(folder + "/gid_attrs/types/" + index) == "RoCE v2";
        port.gids.push_back({entries, to_text(gid), v2, interface.substr(0, 32)});
        if (const int merit = merit_of(port.gids.back()); merit > best) {
            best = merit;
            port.address_gid = entries;
            port.address_is_v2 = v2;
        }
        end = entries + 1 + (best == perfect ? 3 : 32);
    }
    port.lacks_address = entries > 0 && port.address_gid < 0;
}

std::vector<Adapter> list_devices(const Tree& tree) {
    const Strings names = tree.list("/sys/class/infiniband", max_devices + 1);
    check_count(names.size(), max_devices, "device");
    std::vector<Adapter> devices;
    for (const std::string& name : names) {
        Adapter& device = devices.emplace_back();
        device.name = name;
        const std::string parent = tree.link_name(device_folder(name), "device");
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
               const std::string port = port_folder(device.name, 1);
               return tree.value(port + "/link_layer") == "InfiniBand" &&
                      tree.lacks(port + "/gids");
           });
}

Adapter::Skipped reason_to_skip(const Tree& tree, const std::string& device, bool has_uverbs) {
    using Skipped = Adapter::Skipped;
    const std::string folder = device_folder(device);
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
    const std::string folder = device_folder(device);
    const std::string parent = folder + "/device";
    Hardware hardware;
    // Drivers keep these in memory. It is a port's files that cost firmware commands.
    hardware.model = tree.value(folder + "/hca_type").substr(0, 128);
    hardware.board_id = tree.value(folder + "/board_id").substr(0, 128);
    hardware.firmware = tree.value(folder + "/fw_ver");
    const std::string guid = tree.value(folder + "/node_guid");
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
    for (const std::string& name : tree.list(device_folder(device) + "/ports", max_ports + 1)) {
        const auto number = to_number<std::uint16_t>(name);
        if (number) ports.push_back(read_port(tree, device, *number, gids_are_shown));
    }
    check_count(ports.size(), max_ports, "port");
    return ports;
}

}  // namespace ibp
