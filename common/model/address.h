#pragma once

// How an RDMA port is addressed, and what a job's variables demand of that.

#include "model/keys.h"

namespace ibp {

// A GID has the form of an IPv6 address. RoCE holds an IPv4 address as ::ffff:10.0.0.1.
using Gid = std::array<std::uint8_t, 16>;

enum class GidKind { empty, link_local, ipv4, routable };

// From a GID as sysfs shows it, or from an IP address of either family.
std::optional<Gid> parse_gid(const std::string& text);
// As an IP address: "10.0.0.1" or "fd00::1".
std::string to_text(const Gid& gid);
GidKind classify_gid(const Gid& gid, bool ethernet);
// An IP address that is neither loopback nor link-local, which 169.254.0.1 is too.
bool is_routable(const std::string& address);
// Nothing if `subnet` is not of the form "10.1.0.0/16" or "fd00::/8".
std::optional<bool> is_in_subnet(const Gid& address, const std::string& subnet);

// An entry of a RoCE port's table of GIDs.
struct RoceGid {
    int index = 0;
    std::string address = {};
    bool v2 = false;
    std::string interface = {};
    IBP_KEYS(index, address, v2, interface)
};

// What another port must know to send to this one.
struct Address {
    std::uint64_t gid_high = 0;  // the subnet prefix, on InfiniBand
    std::uint64_t gid_low = 0;
    std::uint16_t lid = 0;
    std::uint16_t mtu = 0;  // bytes
    IBP_KEYS(gid_high, gid_low, lid, mtu)
};

// A partition key without its membership bit.
inline constexpr int partition_mask = 0x7fff;

struct Forced {
    int value = 0;
    std::string by;  // "NCCL_IB_GID_INDEX=3"
};

enum class Library { nccl, ucx };

struct AddressWishes {
    Library library = Library::ucx;  // which chooses what is not forced
    std::optional<Forced> roce_gid_index;
    std::optional<Forced> infiniband_gid_index;
    std::optional<Forced> key_index;
    std::optional<Forced> key;  // without its membership bit, and not for RoCE
    std::uint8_t service_level = 0;
    std::uint8_t traffic_class = 0;
    bool own_traffic_class = false;  // the library works one out instead
    // Where no index is forced, these choose among a RoCE port's GIDs.
    bool ipv6 = false;
    int roce_version = 2;
    std::string range;  // "10.1.0.0/16"
};

}  // namespace ibp
