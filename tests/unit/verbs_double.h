#pragma once

// Adapters that we do not have, in memory. A packet arrives only if it is addressed as its link
// layer demands, and if the two ports share a partition of which one is a full member. Calls fail
// as the kernel's do for a wrong mask of attributes, a full queue or a limit of the device.

#include <chrono>
#include <functional>
#include <vector>

#include "probe/verbs/verbs.h"
#include "text/text.h"

namespace ibp {

struct DoubleAdapter {
    // Each has one port, and is called "hca" and its number. That is also its LID or its address.
    static DoubleAdapter infiniband(int number);
    static DoubleAdapter roce(int number);
    static DoubleAdapter efa(int number);

    ibv_device device{};  // first, so that a pointer to it is one to the adapter
    ibv_port_attr port{};
    Strings gids;  // as IPv6 addresses
    std::vector<std::uint16_t> keys{0xffff};
    int max_cqe = 1 << 22;
    int max_qp_wr = 1 << 15;
    // Queues count against it too, as on mlx5.
    std::size_t lockable_bytes = SIZE_MAX;

    // Quirks.
    bool lacks_datagrams = false;         // MANA
    bool lacks_relaxed_ordering = false;  // libibverbs before release 28
    std::uint32_t vlan_in_length = 0;     // bnxt_re
    bool resolves_in_turn = false;        // bnxt_re holds one lock through ARP

    std::size_t locked_bytes = 0;
    std::uint32_t last_queue_pair = 16;
};

struct DoublePacket {
    std::size_t from;  // adapters, by their indexes
    std::size_t to;
    std::size_t size;
    bool datagram;
    unsigned traffic_class;
    std::uint32_t queue_pair;  // the sender's, from which Soft-RoCE takes the UDP source port
};

class VerbsDouble {
public:
    // Whether a packet arrives.
    using Cables = std::function<bool(const DoublePacket&)>;

    explicit VerbsDouble(std::vector<DoubleAdapter> all, Cables passes = nullptr);
    VerbsDouble(const VerbsDouble&) = delete;
    VerbsDouble& operator=(const VerbsDouble&) = delete;
    ~VerbsDouble();

    Verbs verbs;
    std::vector<DoubleAdapter> adapters;
    Cables cables;
    // Whether ARP gets an answer. If not, the call blocks for `arp_time` and fails.
    std::function<bool(std::size_t from, std::size_t to)> arp;
    std::chrono::milliseconds arp_time{1000};
    std::vector<int> remote_regions;  // the access flags of each that peers may write to, or 0 if
                                      // it is not aligned
    std::vector<ibv_qp_attr> connections;  // each reliable queue pair's, as it became ready

private:
    std::vector<ibv_device*> devices_;
};

}  // namespace ibp
