#include "simulation.h"

#include <random>

#include "fabric/plan/results.h"

namespace ibp::fabric {
namespace {

std::uint8_t survivors(unsigned sent, double loss, std::mt19937& random) {
    if (loss == 0 || loss == 1) return static_cast<std::uint8_t>(loss == 0 ? sent : 0);
    unsigned count = 0;
    for (unsigned i = 0; i < sent; ++i) {
        if (static_cast<double>(random()) >= loss * std::mt19937::max()) ++count;
    }
    return static_cast<std::uint8_t>(count);
}

void carry_out(const WorkOrder& order, std::uint32_t rank, const Paths& paths, std::mt19937& random,
               WorkResult& answer) {
    answer.token = order.token;
    for (const LinkEnd& end : order.ends) {
        const End here{rank, end.port};
        const End there{end.peer_rank, end.peer_port};
        const Path in = paths(there, here);
        const Path out = paths(here, there);
        if (order.phase == Phase::bandwidth) {
            answer.bytes_per_second = out.bytes_per_second;
            continue;
        }
        answer.counts.push_back(
            {end.link, survivors(small_datagrams(order.phase), in.loss, random),
             survivors(in.passes_full_packets ? full_datagrams : 0, in.loss, random),
             in.passes_full_packets && in.connects && std::max(in.loss, out.loss) < 0.5});
    }
}

}  // namespace

std::vector<NodeInfo> healthy_nodes(std::uint32_t nodes, std::uint32_t rails) {
    std::vector<NodeInfo> infos(nodes);
    for (std::uint32_t node = 0; node < nodes; ++node) {
        infos[node].name = "n" + std::to_string(node + 1);
        for (std::uint32_t rail = 0; rail < rails; ++rail) {
            const Address address{0xfe80ULL << 48, 0xb8599f0300000000 + node * rails + rail,
                                  static_cast<std::uint16_t>(node + 1), 4096};
            infos[node].ports.push_back(
                {"mlx5_" + std::to_string(rail) + ":1", "InfiniBand", 400'000, address, 0x1234});
        }
    }
    return infos;
}

Paths from(Ends ports, Path path) {
    return [ports = std::move(ports), path](End sender, End /*receiver*/) {
        return ports.count(sender) > 0 ? path : Path();
    };
}

Paths at(Ends ports, Path path) {
    return [ports = std::move(ports), path](End sender, End receiver) {
        return ports.count(sender) + ports.count(receiver) > 0 ? path : Path();
    };
}

Network Simulation::run() {
    const auto on_rank_0 = [&](const auto& work) {
        const auto start = std::clock();
        work();
        time_of_rank_0 += std::clock() - start;
    };
    const auto count = static_cast<std::uint32_t>(infos.size());
    for (std::uint32_t rank = 0; as_text && rank < count; ++rank) {
        const std::string text = encode(infos[rank]);
        on_rank_0([&] { infos[rank] = decode<NodeInfo>(text).value_or(NodeInfo()); });
    }
    std::optional<Conductor> conductor;
    on_rank_0([&] { conductor.emplace(std::move(infos), 0x1234567890abcdef, bandwidth); });

    std::mt19937 random(seed);
    std::vector<WorkResult> so_far(count);
    for (;;) {
        on_rank_0([&] { phases.push_back(conductor->next()); });
        if (phases.back() == Phase::stop) return conductor->network();
        for (std::uint32_t rank = 0; rank < count; ++rank) {
            const WorkOrder order = conductor->order_for(rank);
            if (as_text) on_rank_0([&] { encode(conductor->order_for(rank)); });
            max_ends = std::max(max_ends, order.ends.size());
            carry_out(order, rank, paths, random, so_far[rank]);
            WorkResult answer = so_far[rank];
            if (meddle) meddle(rank, order.phase, answer);
            const std::string text = as_text ? encode(answer) : "";
            on_rank_0([&] { conductor->take(rank, as_text ? decode<WorkResult>(text) : answer); });
        }
    }
}

std::vector<Scenario> scenarios(std::uint32_t nodes, std::uint32_t rails, unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::uint32_t bound) {
        return static_cast<std::uint32_t>(random() % bound);
    };
    const auto block = [&](std::uint32_t length, std::uint32_t first_rail, std::uint32_t width) {
        Ends ports;
        const std::uint32_t start = below(nodes);
        for (std::uint32_t i = 0; i < length * width; ++i) {
            ports.insert({(start + i / width) % nodes, first_rail + i % width});
        }
        return ports;
    };
    // Blame takes two nodes that reach each other. With fewer, nobody should get it.
    const auto broken = [&](const std::string& name, const Ends& ports, const Paths& paths) {
        return Scenario{name, paths, nodes > 2 ? ports : Ends()};
    };
    const std::uint32_t spare = std::max(nodes, 3U) - 2;
    Ends scattered;
    while (scattered.size() < std::min(spare, nodes * rails / 100 + 2)) {
        scattered.insert({below(nodes), below(rails)});
    }
    const Ends neighbours = block(std::min(spare, 3U), 0, rails);
    const std::uint32_t rail = below(rails);
    const Ends leaf = block(std::min(spare, 32U), rail, 1);
    const auto cut_off = [leaf](End a, End b) {
        return leaf.count(a) == leaf.count(b) ? Path() : dead_path;
    };
    const auto everywhere = [](double loss) {
        return [loss](End /*from*/, End /*to*/) { return Path{loss}; };
    };
    return {
        {"no fault", everywhere(0), {}},
        broken("1% of ports dead", scattered, at(scattered, dead_path)),
        broken("1% of ports cannot send", scattered, from(scattered, dead_path)),
        broken("1% of ports drop full packets", scattered, from(scattered, {0, false})),
        broken("1% of ports lose 20%", scattered, from(scattered, {0.2})),
        broken("three adjacent nodes dead", neighbours, at(neighbours, dead_path)),
        broken("a leaf switch of 32 dead", leaf, at(leaf, dead_path)),
        broken("a leaf switch of 32 cut off", leaf.size() == 1 ? leaf : Ends(), cut_off),
        {"a rail dead",
         [rail](End a, End /*b*/) { return a.second == rail ? dead_path : Path(); },
         {}},
        {"1% loss everywhere", everywhere(0.01), {}},
        {"5% loss everywhere", everywhere(0.05), {}},
        broken("1% loss everywhere, 1% of ports dead", scattered,
               [dead = at(scattered, dead_path)](End a, End b) {
                   return Path{std::max(dead(a, b).loss, 0.01)};
               }),
    };
}

Ends blamed_ports(const Network& network) {
    Ends ports;
    for (const RailBlame& rail : lay_blame(network)) {
        for (const PortFault& fault : rail.faults) {
            ports.insert({network.ports[fault.port].rank, network.ports[fault.port].number});
        }
    }
    return ports;
}

}  // namespace ibp::fabric
