#pragma once

// What the ranks tell each other, and what a rank tells its worker. protocol.cpp has the sequence.

#include "model/address.h"
#include "model/finding.h"

namespace ibp::fabric {

inline constexpr std::size_t max_tested_ports = 64;
// Of one node, over both rounds. An order with that many fits in a message.
inline constexpr std::size_t max_links = 16 * max_tested_ports;
inline constexpr std::size_t max_message_bytes = 128 << 10;

// A port that the job would use.
struct PortInfo {
    std::string name;  // "mlx5_0:1"
    std::string link_layer;
    std::uint32_t rate = 0;  // Mb/s
    std::uint16_t mtu = 0;
    bool can_connect = true;
    bool has_datagrams = true;
    // EFA and Omni-Path: that nothing passes may be our fault and not the hardware's.
    bool unproven = false;
    bool front_end = false;
    std::array<bool, 2> used_by = {true, true};  // for each Library, whether the job may use it so
    bool two_ways = false;                       // the libraries would send differently
    std::string untested = {};                   // why it takes no part
    bool failed = false;                         // that reason is an error from the driver
    IBP_KEYS(name, link_layer, rate, mtu, can_connect, has_datagrams, unproven, front_end, used_by,
             two_ways, untested, failed)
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
    // For each Library, whether the job is known to use it.
    std::array<bool, 2> shows = {};
    bool crosses_rails = false;
    // The findings come last, to take the room that is left.
    IBP_KEYS(name, ports, trouble, ignore, fail, left_out, shows, crosses_rails, findings)
};

// How one library would send from a port.
struct LibraryWay {
    std::string choice = {};   // in words, where it differs from the other library's
    Strings commands = {};     // which make it choose as the other does
    std::string forced = {};   // what the job's variables did to its address
    bool misdirected = false;  // they leave it none
    IBP_KEYS(choice, commands, forced, misdirected)
};

// What a finding says of a port. It differs on every node, so it is sent only after a failure.
struct PortDetail {
    std::uint8_t port = 0;
    Card card = {};
    std::string identity = {};  // "MAC 52:54:00:00:01:03"
    std::string interface = {};
    std::string route_query = {};  // the command that shows its route to a peer, if it has none
    std::array<LibraryWay, 2> ways = {};
    IBP_KEYS(port, card, identity, interface, route_query, ways)
};

enum class Phase : std::uint8_t { first_round, second_round, recount, bandwidth, stop };

// A link has several flows, each with its own path through the switches. They take turns at
// sending as NCCL would and as UCX would.
inline constexpr std::uint8_t first_flows = 2;
inline constexpr std::uint8_t usual_flows = 4;
inline constexpr std::uint8_t max_flows = 8;
// How many datagrams each end sends in one flow.
inline constexpr unsigned full_datagrams = 2;
inline constexpr unsigned small_datagrams(std::size_t flows) {
    return flows <= first_flows ? 20 : 96 / static_cast<unsigned>(flows);
}

// A rank, and a port as its NodeInfo lists them.
struct Seat {
    std::uint32_t rank = 0;
    std::uint8_t port = 0;
    IBP_KEYS(rank, port)
};

struct SeatPair {
    Seat a, b;
    IBP_KEYS(a, b)
};

// A bit for each rank.
struct RankSet {
    void add(std::uint32_t rank);
    bool has(std::uint32_t rank) const;

    std::vector<std::uint64_t> words = {};
    IBP_KEYS(words)
};

// The nodes whose ports lie on the same rails.
struct NodesAlike {
    std::vector<std::uint16_t> rails;  // of each port, counted from 1; 0 if it is on none
    RankSet ranks = {};
    IBP_KEYS(rails, ranks)
};

// What rank 0 tells all ranks.
struct Bulletin {
    std::uint64_t token = 0;  // the run's; packets without it do not count
    Phase phase = Phase::stop;
    std::uint8_t flows = first_flows;
    RankSet ranks = {};  // which have work to do
    // Each node works out its first round from these.
    std::vector<NodesAlike> groups = {};
    std::vector<SeatPair> across = {};  // links between rails
    IBP_KEYS(token, phase, flows, ranks, groups, across)
};

// Where a port receives what one library sends.
struct Contact {
    Address address = {};  // without an MTU if there is none
    std::uint32_t inbox = 0;
    IBP_KEYS(address, inbox)
};

struct Connections {
    std::uint32_t link = 0;
    std::vector<std::uint32_t> queue_pairs = {};  // for each flow
    IBP_KEYS(link, queue_pairs)
};

// What a node tells its peers before a round.
struct Introduction {
    Contact contact(std::size_t port, std::size_t flow) const;

    std::vector<Contact> even = {};  // for each port, and for its flows 0, 2 and so on
    std::vector<Contact> odd = {};   // none if they are the same
    // Only in the second round. In the first they travel in datagrams.
    std::vector<Connections> connections = {};
    IBP_KEYS(even, odd, connections)
};

// Its addresses as they differ from the model's, which takes fewer digits. It is its own inverse.
Introduction relative_to(const Introduction& model, Introduction own);

// One end of a link.
struct LinkEnd {
    std::uint32_t link = 0;
    std::uint8_t port = 0;
    Seat peer = {};
    bool patient = false;  // it waits long for ARP
    IBP_KEYS(link, port, peer, patient)
};

// What a node has looked up in the Introduction of a link's other end.
struct PeerEnd {
    std::array<Contact, 2> contacts = {};
    std::vector<std::uint32_t> queue_pairs = {};
    IBP_KEYS(contacts, queue_pairs)
};

struct WorkOrder {
    std::uint64_t token = 0;
    Phase phase = Phase::stop;
    std::uint8_t flows = first_flows;
    std::vector<LinkEnd> ends = {};
    std::uint32_t rank = 0;           // whose order it is
    bool preparing = false;           // it asks only for the round's Introduction
    std::vector<PeerEnd> peers = {};  // for each end
    std::uint32_t milliseconds = 0;   // that are left for it
    IBP_KEYS(token, phase, flows, ends, rank, preparing, peers, milliseconds)
};

struct FlowCounts {
    std::uint8_t small = 0;
    std::uint8_t full = 0;
    bool message = false;  // over the reliable connection
    IBP_KEYS(small, full, message)
};

// What one end of a link has received so far.
struct LinkCounts {
    std::uint32_t link = 0;
    std::vector<FlowCounts> flows = {};
    // errno, if it could not address or connect to the other end; ETIME if that took several tries.
    std::uint8_t error = 0;
    IBP_KEYS(link, flows, error)
};

struct WorkResult {
    // Only of the links that lack something, so a healthy node lists none.
    std::vector<LinkCounts> counts = {};
    std::uint64_t bytes_per_second = 0;
    std::string trouble = {};  // why it has dropped out
    std::vector<PortDetail> details = {};
    Introduction introduction = {};
    IBP_KEYS(counts, bytes_per_second, trouble, details, introduction)
};

// Printable ASCII without ' ' or '='. Long texts and lists are cut. Findings stay whole, and
// where not all of them fit, the worst go first.
template <class Message>
std::string encode(const Message& message);

// Takes any bytes. All the text of what it returns is printable.
template <class Message>
std::optional<Message> decode(std::string_view text);

// An encoded message without the fields that it shares with another, and the way back.
std::string shorten(std::string_view model, std::string_view text);
std::string restore(std::string_view model, std::string_view shortened);

}  // namespace ibp::fabric
