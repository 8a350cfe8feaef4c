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

    Network run();

    std::vector<Phase> phases = {};
    std::size_t max_ends = 0;         // in one order
    std::clock_t time_of_rank_0 = 0;  // on the CPU
};

// One fault of each kind that the manual has figures for.
struct Scenario {
    std::string name;
    Paths paths;
    Ends broken;  // the ports that should be blamed
};
std::vector<Scenario> scenarios(std::uint32_t nodes, std::uint32_t rails, unsigned seed);

Ends blamed_ports(const Network& network);

}  // namespace ibp::fabric
