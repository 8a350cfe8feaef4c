#pragma once

// Rank 0's part of `fabric`, against a made-up fabric of any size.

#include <ctime>
#include <functional>
#include <set>

#include "fabric/plan/conductor.h"

namespace ibp::fabric {

// A node, counted from 0, and one of its ports.
using End = std::pair<std::uint32_t, std::uint32_t>;
using Ends = std::set<End>;

// What happens to packets in one direction.
struct Path {
    double loss = 0;
    bool passes_full_packets = true;
    bool connects = true;
    std::uint64_t bytes_per_second = 12'000'000'000;
    bool passes_datagrams = true;
    double bad_paths = 0;  // the share of flows of which nothing arrives
    double bursts = 0;     // how often a trial loses half of its datagrams at once
    std::optional<Library> closed_to = {};
    int error = 0;  // in addressing the receiver
};
inline constexpr Path dead_path{1};
using Paths = std::function<Path(End from, End to)>;

// Nodes n1, n2 and so on, with the ports mlx5_0:1, mlx5_1:1 and so on.
std::vector<NodeInfo> healthy_nodes(std::uint32_t nodes, std::uint32_t rails);

// What these ports send takes `path`, and all else is sound.
Paths from(Ends ports, Path path);
// Likewise, but in both directions.
Paths at(Ends ports, Path path);

struct Simulation {
    std::vector<NodeInfo> infos;
    Paths paths;
    unsigned seed = 1;
    bool bandwidth = false;
    // Every message is encoded and decoded, as in a real run.
    bool as_text = false;
    // May change what a node answers.
    std::function<void(std::uint32_t rank, Phase phase, WorkResult& answer)> meddle = nullptr;
    Ends stalled = {};  // they carry nothing during the first round

    Network run();

    std::vector<Phase> phases = {};
    std::size_t max_ends = 0;         // in one order
    std::clock_t time_of_rank_0 = 0;  // on the CPU
    std::size_t bytes_of_orders = 0;
};

// The addresses of a node with that many InfiniBand ports, whose GUIDs share only their maker.
Introduction made_up_addresses(std::uint32_t rank, std::size_t ports);

// What each node receives in a healthy run, with the launcher's framing of each value.
struct BytesReceived {
    std::size_t pmi1 = 0;
    std::size_t pmix = 0;
    std::size_t largest = 0;  // from one rank at one barrier
};
BytesReceived bytes_of_healthy_run(const std::vector<NodeInfo>& nodes);

// One fault of each kind that the manual has figures for.
struct Scenario {
    std::string name;
    Paths paths;
    Ends broken;  // the ports that should be blamed
    Ends stalled = {};
    bool two_ways = false;

    Simulation on(std::uint32_t nodes, std::uint32_t rails, unsigned seed = 1) const;
};
std::vector<Scenario> scenarios(std::uint32_t nodes, std::uint32_t rails, unsigned seed);

Ends blamed_ports(const Network& network);

}  // namespace ibp::fabric
