#pragma once

// What the ranks tell each other. Each node sends rank 0 its NodeInfo. From then on rank 0 gives
// each a WorkOrder and gets a WorkResult, until the order is to stop.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/address.h"
#include "model/finding.h"

namespace ibp::fabric {

inline constexpr std::size_t max_tested_ports = 64;
// Of one node, over both rounds. An order with that many fits in a message.
inline constexpr std::size_t max_links = 16 * max_tested_ports;
inline constexpr std::size_t max_message_bytes = 64 << 10;

// A port that the job would use.
struct PortInfo {
    std::string name;  // "mlx5_0:1"
    std::string link_layer;
    std::uint32_t rate = 0;  // Mb/s
    Address address = {};
    std::uint32_t inbox = 0;  // 0 if a variable of the job leaves it no address
    bool can_connect = true;
    // EFA and Omni-Path: that nothing passes may be our fault and not the hardware's.
    bool unproven = false;
    std::string untested = {};  // why it takes no part
    std::string forced = {};    // what the job's variables did to its address

    bool misdirected() const { return inbox == 0; }
};

// The trouble of a node that was still at work, and so is not to blame.
inline constexpr const char* out_of_time = "out of time";

struct NodeInfo {
    std::string name;  // empty for a rank that leaves its node to another
    Findings findings = {};
    std::vector<PortInfo> ports = {};
    std::string trouble = {};  // why it can send no traffic
    // Its settings `ignore` and `fail`, which also apply to what rank 0 finds about it.
    std::vector<Code> ignore = {};
    std::vector<Code> fail = {};
    Strings left_out = {};  // usable ports that the job's device lists do not select
};

enum class Phase : std::uint8_t { first_round, second_round, recount, bandwidth, stop };

// How many datagrams each end of a link sends.
inline constexpr unsigned full_datagrams = 4;
inline constexpr unsigned small_datagrams(Phase round) {
    return round == Phase::first_round ? 40 : 100;
}

// One end of a link. Ports are numbered as their NodeInfo lists them.
struct LinkEnd {
    std::uint32_t link = 0;
    std::uint8_t port = 0;
    std::uint32_t peer_rank = 0;
    std::uint8_t peer_port = 0;
    // Each node looks these up in its peer's NodeInfo, which keeps rank 0's orders short.
    Address peer = {};
    std::uint32_t peer_inbox = 0;
};

struct WorkOrder {
    std::uint64_t token = 0;  // the run's; answers and packets without it do not count
    Phase phase = Phase::stop;
    std::vector<LinkEnd> ends = {};
    std::uint32_t rank = 0;  // whose order it is
};

// What one end of a link has received so far.
struct LinkCounts {
    std::uint32_t link = 0;
    std::uint8_t small = 0;
    std::uint8_t full = 0;
    bool message = false;    // over the reliable connection
    std::uint8_t error = 0;  // errno, if it could not address or connect to the other end
};

struct WorkResult {
    std::uint64_t token = 0;
    std::vector<LinkCounts> counts = {};  // of all its links, those of earlier rounds too
    std::uint64_t bytes_per_second = 0;
    std::string trouble = {};  // why it has dropped out
};

// Printable ASCII without ' ' or '='. Long texts and lists are cut. Findings stay whole, and
// where not all of them fit, the worst go first.
template <class Message>
std::string encode(const Message& message);

// Takes any bytes. All the text of what it returns is printable.
template <class Message>
std::optional<Message> decode(std::string_view text);

}  // namespace ibp::fabric
