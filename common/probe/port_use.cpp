#include "probe/port_use.h"

#include "os/channel.h"
#include "os/files.h"
#include "probe/job/job_facts.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

// Its Ethernet or IPoIB interface, if it has one.
std::string interface_of(const Tree& tree, const std::string& folder, const Port& port) {
    if (!port.netdev.empty()) return port.netdev;
    for (const std::string& name : list_folder(tree.locate(folder))) {
        if (to_number<int>(tree.value(folder + name + "/dev_port")) == port.number - 1) return name;
    }
    return "";
}

}  // namespace

History stored_history(const Tree& tree, const std::string& state_dir) {
    const FileText file = read_file(tree.locate(state_dir + "/history.json"), max_reply_bytes);
    if (file.error != 0 || (tree.live() && !file.only_root_writes)) return {};
    return read_history(file.text).value_or(History());
}

// An interface that was taken down keeps its IPv4 addresses, though its port loses their GIDs.
bool PortUse::has_address(const std::string& interface) {
    if (!tree_.live() || interface.empty()) return false;
    if (!addresses_) addresses_ = list_addresses();
    return any(*addresses_, [&](const InterfaceAddress& entry) {
        return entry.interface == interface && is_routable(entry.address);
    });
}

std::string PortUse::find_sign(const Adapter& adapter, const Port& port) {
    const std::string folder = port_folder(adapter.name, port.number);
    const std::string interface =
        interface_of(tree_, device_folder(adapter.name) + "/device/net/", port);
    Port with_gids = port;
    if (port.ethernet()) find_address(tree_, folder, with_gids);
    if (is_routable(with_gids.address()) || has_address(interface)) {
        return "its interface has an address";
    }
    if (!history_) history_ = stored_history(tree_, state_dir_);
    if (has_seen_active(*history_, adapter, port.number)) return "`health` has seen it active";
    const std::string changes = port.ethernet()
                                    ? "/sys/class/net/" + interface + "/carrier_up_count"
                                    : folder + "/counters/link_downed";
    return to_number(tree_.value(changes)).value_or(0) > 0 ? "its link has been up since the boot"
                                                           : "";
}

}  // namespace ibp
