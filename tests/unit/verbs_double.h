#pragma once

// Adapters that we do not have, in memory. A packet arrives only if it is addressed as its link
// layer demands, and if the two ports share a partition of which one is a full member.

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
};

class VerbsDouble {
public:
    // Whether a packet of that size gets from one adapter, by its index, to another.
    using Cables = std::function<bool(std::size_t from, std::size_t to, std::size_t size)>;

    explicit VerbsDouble(std::vector<DoubleAdapter> all, Cables passes = nullptr);
    VerbsDouble(const VerbsDouble&) = delete;
    VerbsDouble& operator=(const VerbsDouble&) = delete;
    ~VerbsDouble();

    Verbs verbs;
    std::vector<DoubleAdapter> adapters;
    Cables cables;
    std::vector<ibv_qp_attr> connections;  // each reliable queue pair's, as it became ready

private:
    std::vector<ibv_device*> devices_;
};

}  // namespace ibp
