#include "simulation.h"

#include <random>

#include "fabric/plan/results.h"
#include "fabric/pmi/rendezvous.h"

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

bool happens(double chance, std::mt19937& random) { return survivors(1, chance, random) == 0; }

// What arrives at both ends. As on Soft-RoCE, each queue pair has a path of its own.
std::array<LinkCounts, 2> try_link(LinkId id, const Link& link, const std::array<Path, 2>& into,
                                   std::mt19937& random) {
    std::array<LinkCounts, 2> counts{{{id}, {id}}};
    const std::array burst{happens(into[0].bursts, random), happens(into[1].bursts, random)};
    for (std::size_t flow = 0; flow < link.flows; ++flow) {
        const auto is_open = [&](const Path& path) {
            return path.closed_to != static_cast<Library>(flow % 2) &&
                   !happens(path.bad_paths, random);
        };
        bool connected = true;
        for (std::size_t end = 0; end < 2; ++end) {
            const Path& path = into.at(end);
            const double loss = path.passes_datagrams && is_open(path) ? path.loss : 1;
            const unsigned sent = small_datagrams(link.flows) / (burst.at(end) ? 2 : 1);
            counts.at(end).flows.push_back(
                {survivors(sent, loss, random),
                 survivors(path.passes_full_packets ? full_datagrams : 0, loss, random)});
            counts.at(end).error = static_cast<std::uint8_t>(into.at(1 - end).error);
            // The first round's connections are made through its datagrams.
            connected = connected && path.connects && path.loss < 0.5 &&
                        (loss < 1 || link.round != Phase::first_round);
        }
        for (std::size_t end = 0; end < 2; ++end) {
            counts.at(end).flows.back().message =
                connected && into.at(end).passes_full_packets && is_open(into.at(end));
        }
    }
    return counts;
}

bool lacks_something(const LinkCounts& counts) {
    return any(counts.flows, [&](const FlowCounts& flow) {
        return flow.small < small_datagrams(counts.flows.size()) || flow.full < full_datagrams ||
               !flow.message;
    });
}

void try_links(const Simulation& job, const Network& network, LinkId first, std::mt19937& random,
               std::vector<WorkResult>& so_far) {
    const auto end_of = [&](PortId port) {
        return End(network.ports[port].rank, network.ports[port].number);
    };
    for (LinkId id = first; id < network.links.size(); ++id) {
        const Link& link = network.links[id];
        const std::array ends{end_of(link.a), end_of(link.b)};
        std::array into{job.paths(ends[1], ends[0]), job.paths(ends[0], ends[1])};
        if (link.round == Phase::first_round &&
            job.stalled.count(ends[0]) + job.stalled.count(ends[1]) > 0) {
            into = {dead_path, dead_path};
        }
        const auto counts = try_link(id, link, into, random);
        for (std::size_t end = 0; end < 2; ++end) {
            if (lacks_something(counts.at(end))) {
                so_far[ends.at(end).first].counts.push_back(counts.at(end));
            }
        }
    }
}

}  // namespace

std::vector<NodeInfo> healthy_nodes(std::uint32_t nodes, std::uint32_t rails) {
    std::vector<NodeInfo> infos(nodes);
    for (std::uint32_t node = 0; node < nodes; ++node) {
        infos[node].name = "n" + std::to_string(node + 1);
        for (std::uint32_t rail = 0; rail < rails; ++rail) {
            infos[node].ports.push_back(
                {"mlx5_" + std::to_string(rail) + ":1", "InfiniBand", 400'000, 4096});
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
    const std::string model = encode(infos.at(0));
    for (std::uint32_t rank = 0; as_text && rank < count; ++rank) {
        const std::string text = shorten(model, encode(infos[rank]));
        on_rank_0(
            [&] { infos[rank] = decode<NodeInfo>(restore(model, text)).value_or(NodeInfo()); });
    }
    std::optional<Conductor> conductor;
    on_rank_0([&] { conductor.emplace(std::move(infos), 0x1234567890abcdef, bandwidth); });

    std::mt19937 random(seed);
    std::vector<WorkResult> so_far(count);
    const Network& network = conductor->network();
    for (LinkId id = 0;;) {
        on_rank_0([&] { phases.push_back(conductor->next().phase); });
        const Phase phase = phases.back();
        if (phase == Phase::stop) return network;
        try_links(*this, network, id, random, so_far);
        id = static_cast<LinkId>(network.links.size());
        for (const std::uint32_t rank : conductor->ranks_at_work()) {
            const WorkOrder order = conductor->order_for(rank);
            if (as_text && has_orders(phase)) {
                on_rank_0([&] { bytes_of_orders += encode(order).size(); });
            }
            max_ends = std::max(max_ends, order.ends.size());
            WorkResult answer = so_far[rank];
            if (phase == Phase::bandwidth) {
                const LinkEnd& end = order.ends.at(0);
                answer.bytes_per_second =
                    paths({rank, end.port}, {end.peer.rank, end.peer.port}).bytes_per_second;
            }
            if (meddle) meddle(rank, phase, answer);
            const std::string text = as_text ? encode(answer) : "";
            on_rank_0([&] { conductor->take(rank, as_text ? decode<WorkResult>(text) : answer); });
        }
    }
}

Introduction made_up_addresses(std::uint32_t rank, std::size_t ports) {
    std::mt19937_64 random(rank);
    Introduction own;
    while (own.even.size() < ports) {
        const Address address{0xfe80ULL << 48, 0xb8599fULL << 40 | random() >> 24,
                              static_cast<std::uint16_t>(1 + random() % 0xbfff), 4096};
        own.even.push_back({address, static_cast<std::uint32_t>(random() % (1 << 18))});
    }
    return own;
}

// A test holds this to what the real protocol puts.
BytesReceived bytes_of_healthy_run(const std::vector<NodeInfo>& nodes) {
    // Slurm sends a key and a value each with four bytes of length and a null. PMIx adds their type
    // and lengths, and at each later barrier repeats the key with an emptied value.
    constexpr std::size_t pmi1_framing = 10;
    constexpr std::size_t pmix_framing = 8;
    BytesReceived bytes;
    const auto put = [&](std::uint32_t rank, const std::string& key, const std::string& text,
                         std::size_t later_barriers) {
        bytes.largest = std::max(bytes.largest, text.size());
        for (std::size_t piece = 0; piece * (max_value_bytes - 1) < text.size(); ++piece) {
            const std::size_t name =
                key.size() + (piece == 0 ? 0 : 1 + std::to_string(piece).size());
            bytes.pmi1 += name + 1 + std::to_string(rank).size() + 1 + pmi1_framing;
            bytes.pmix += (1 + later_barriers) * (name + 1 + pmix_framing);
        }
        bytes.pmi1 += text.size();
        bytes.pmix += text.size();
    };
    const std::string model = encode(nodes.at(0));
    const Introduction addresses = made_up_addresses(0, nodes[0].ports.size());
    put(0, "m", model, 4);
    put(0, "n", encode(addresses), 4);
    Conductor conductor(nodes, UINT64_MAX, false);
    put(0, "s0", encode(conductor.next()), 2);
    for (const std::uint32_t rank : conductor.ranks_at_work()) {
        put(rank, "c", shorten(model, encode(nodes[rank])), 3);
        put(rank, "i0",
            encode(relative_to(addresses, made_up_addresses(rank, nodes[rank].ports.size()))), 2);
        put(rank, "a0", shorten(encode(WorkResult()), encode(WorkResult())), 1);
        conductor.take(rank, WorkResult());
    }
    put(0, "s1", encode(conductor.next()), 0);
    return bytes;
}

Simulation Scenario::on(std::uint32_t nodes, std::uint32_t rails, unsigned seed) const {
    Simulation job{healthy_nodes(nodes, rails), paths, seed};
    job.stalled = stalled;
    for (NodeInfo& node : job.infos) {
        for (PortInfo& port : node.ports) port.two_ways = two_ways;
    }
    return job;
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
    Path one_of_four;
    one_of_four.bad_paths = 0.25;
    const auto on_one_rail = [rail](Path path) {
        return [rail, path](End a, End /*b*/) { return a.second == rail ? path : Path(); };
    };
    Path bursty;
    bursty.bursts = 0.02;
    return {
        {"no fault", everywhere(0), {}},
        broken("1% of ports dead", scattered, at(scattered, dead_path)),
        broken("1% of ports cannot send", scattered, from(scattered, dead_path)),
        broken("1% of ports drop full packets", scattered, from(scattered, {0, false})),
        broken("1% of ports lose 20%", scattered, from(scattered, {0.2})),
        broken("three adjacent nodes dead", neighbours, at(neighbours, dead_path)),
        broken("a leaf switch of 32 dead", leaf, at(leaf, dead_path)),
        broken("a leaf switch of 32 cut off", leaf.size() == 1 ? leaf : Ends(), cut_off),
        {"a rail dead", on_one_rail(dead_path), {}},
        {"1% loss everywhere", everywhere(0.01), {}},
        {"5% loss everywhere", everywhere(0.05), {}},
        broken("1% loss everywhere, 1% of ports dead", scattered,
               [dead = at(scattered, dead_path)](End a, End b) {
                   return Path{std::max(dead(a, b).loss, 0.01)};
               }),
        {"one path of four bad", on_one_rail(one_of_four), {}},
        {"a bad path, and two ways to send", on_one_rail(one_of_four), {}, {}, true},
        broken("a bad path, and 1% of ports dead", scattered,
               [dead = at(scattered, dead_path), other = on_one_rail(one_of_four)](End a, End b) {
                   return dead(a, b).loss > 0 ? dead_path : other(a, b);
               }),
        {"2% of trials lose a burst", [bursty](End /*a*/, End /*b*/) { return bursty; }, {}},
        {"a leaf switch stalls for a round", everywhere(0), {}, leaf},
    };
}

Ends blamed_ports(const Network& network) {
    Ends ports;
    for (const View view : {View::all, View::nccl, View::ucx}) {
        for (const RailBlame& rail : lay_blame(network, view)) {
            for (const PortFault& fault : rail.faults) {
                ports.insert({network.ports[fault.port].rank, network.ports[fault.port].number});
            }
        }
    }
    return ports;
}

}  // namespace ibp::fabric
