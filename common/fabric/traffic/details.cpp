#include <net/if.h>

#include "fabric/traffic/traffic.h"
#include "text/formats.h"

namespace ibp::fabric {
namespace {

// Only the first of the differences is named, in the order in which they are likely to matter.
LibraryWay way_of(bool nccl, const Endpoint& own, const Endpoint& other) {
    LibraryWay way{"", {}, own.obstacle, own.misdirected};
    if (way.forced.empty() && !own.forced_by.empty()) {
        way.forced = "the job sets " + join(own.forced_by, " and ");
    }
    if (!other.obstacle.empty()) return way;
    const auto set = [&](const char* for_nccl, const char* for_ucx, const std::string& value) {
        way.commands.push_back(std::string("export ") + (nccl ? "NCCL_IB_" : "UCX_IB_") +
                               (nccl ? for_nccl : for_ucx) + "=" + value);
    };
    const auto forces = [&](const std::string& name) {
        return any(own.forced_by, [&](const std::string& by) { return holds(by, name); });
    };
    const Choice& mine = own.choice;
    const Choice& theirs = other.choice;
    if (own.address.gid_low == 0 || mine.gid_index != theirs.gid_index) {
        way.choice = "GID " + std::to_string(mine.gid_index);
        if (forces("GID_INDEX")) set("GID_INDEX", "GID_INDEX", nccl ? "-1" : "auto");
        if (nccl && classify_gid(gid_of(other.address), true) == GidKind::routable) {
            set("ADDR_FAMILY", "", "AF_INET6");
            // Before 1.21 UCX takes the link-local address too.
            way.commands.push_back("export UCX_IB_GID_INDEX=" + std::to_string(theirs.gid_index));
        }
        if (way.commands.empty()) set("GID_INDEX", "GID_INDEX", std::to_string(theirs.gid_index));
    } else if (own.misdirected || mine.key_index != theirs.key_index) {
        way.choice = "the partition key at index " + std::to_string(mine.key_index);
        set("PKEY", "PKEY", nccl ? std::to_string(theirs.key_index) : hex_number(theirs.key));
    } else if (mine.service_level != theirs.service_level) {
        way.choice = "service level " + std::to_string(mine.service_level);
        set("SL", "SL", std::to_string(theirs.service_level));
    } else if (mine.traffic_class != theirs.traffic_class) {
        way.choice = "traffic class " + std::to_string(mine.traffic_class);
        set("TC", "TRAFFIC_CLASS", std::to_string(theirs.traffic_class));
    }
    return way;
}

}  // namespace

void describe_port(const Tree& tree, const PortQueues& port, PortDetail& detail) {
    const Endpoint& any_way = port.endpoint(port.endpoint(1).obstacle.empty() ? 1 : 0);
    detail.ways = {way_of(true, port.endpoint(0), port.endpoint(1)),
                   way_of(false, port.endpoint(1), port.endpoint(0))};
    detail.interface = any_way.interface;
    if (any_way.ethernet) {
        const std::string mac = tree.value("/sys/class/net/" + detail.interface + "/address");
        if (!mac.empty()) detail.identity = "MAC " + printable(mac);
    } else if (any_way.address.gid_low != 0) {
        detail.identity = "port GUID 0x" + hexadecimal(any_way.address.gid_low, 16);
    }
}

std::string missing_route(const Endpoint& from, const Address& peer) {
    const Gid source = gid_of(from.address);
    const Gid target = gid_of(peer);
    const GidKind kind = classify_gid(source, true);
    const unsigned interface = if_nametoindex(from.interface.c_str());
    if (interface == 0 || kind == GidKind::link_local || kind != classify_gid(target, true)) {
        return "";
    }
    const int error = -look_up_route(source, target, interface);
    if (error != ENETUNREACH && error != EHOSTUNREACH) return "";
    return "ip route get fibmatch " + to_text(target) + " from " + to_text(source) + " oif " +
           shell_word(from.interface);
}

}  // namespace ibp::fabric
