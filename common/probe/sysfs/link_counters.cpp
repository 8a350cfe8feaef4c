#include <sys/stat.h>

#include <cerrno>

#include "model/counters.h"
#include "os/files.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

// sysfs numbers a folder anew when its driver is loaded anew, but not when it is renamed.
std::string inode_of(const Tree& tree, const std::string& folder) {
    struct stat status {};
    return stat(tree.locate(folder).c_str(), &status) == 0 ? std::to_string(status.st_ino) : "";
}

// Tells whether the file is absent or gave a count.
bool read_counter(const Tree& tree, const std::string& path, const char* name, Reading& reading) {
    const FileText file = read_file(tree.locate(path), 64);
    const auto count = to_number<std::uint64_t>(trim(file.text));
    // No real count comes near this, and facts are bounded.
    if (count && *count < std::uint64_t{1} << 48) {
        reading.values[name] = static_cast<std::int64_t>(*count);
    }
    return count || file.error == ENOENT;
}

// A function that its firmware manages answers each read with an error in the kernel's log, so
// the first one ends the reading.
void read_fabric_counters(const Tree& tree, const std::string& port, Reading& reading) {
    for (const CounterEntry& counter : counter_table) {
        if (counter.maximum == 0) continue;
        if (read_counter(tree, port + "/counters/" + counter.name, counter.name, reading)) continue;
        reading.values.clear();
        reading.refused = true;
        return;
    }
}

// On RoCE the link is the network interface's. Only Soft-RoCE counts its own outages.
void read_roce_counters(const Tree& tree, const std::string& port, const std::string& netdev,
                        Reading& reading) {
    const std::string interface = "/sys/class/net/" + netdev;
    reading.instance += "," + inode_of(tree, interface);
    read_counter(tree, port + "/hw_counters/link_downed", outage_counter, reading);
    if (reading.values.empty()) {
        read_counter(tree, interface + "/carrier_down_count", outage_counter, reading);
    }
    read_counter(tree, interface + "/statistics/" + crc_counter, crc_counter, reading);
}

}  // namespace

std::optional<Reading> read_counters(const Tree& tree, const std::string& device,
                                     const Port& port) {
    const std::string folder = port_folder(device, port.number);
    Reading reading;
    reading.port = port.number;
    reading.instance = inode_of(tree, device_folder(device));
    if (port.fabric()) {
        read_fabric_counters(tree, folder, reading);
    } else if (!port.netdev.empty()) {
        read_roce_counters(tree, folder, port.netdev, reading);
    }
    if (reading.refused) return reading;
    if (reading.values.empty()) return std::nullopt;
    for (const char* name : retry_counters) {
        if (!read_counter(tree, folder + "/hw_counters/" + name, name, reading)) break;
    }
    return reading;
}

}  // namespace ibp
