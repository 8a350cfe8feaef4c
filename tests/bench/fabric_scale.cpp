// How well `fabric` lays blame in simulated jobs with 8 rails, and what 10,000 nodes cost.

#include <sys/resource.h>

#include <cstdio>
#include <map>

#include "fabric/job_report.h"
#include "simulation.h"

namespace ibp::fabric {
namespace {

constexpr std::uint32_t rails = 8;

// From the infos as text to the report. The launcher's own time is not in it.
double seconds_of_rank_0(const Scenario& scenario) {
    Simulation job{healthy_nodes(10'000, rails), scenario.paths};
    job.as_text = true;
    const Network network = job.run();
    const auto start = std::clock();
    FabricReport(network.nodes, judge_network(network, 1), Settings()).as_json();
    job.time_of_rank_0 += std::clock() - start;
    std::printf("orders from rank 0 with %s: %zu bytes\n", scenario.name.c_str(),
                job.bytes_of_orders);
    return static_cast<double>(job.time_of_rank_0) / CLOCKS_PER_SEC;
}

bool rank_0_is_fast_enough() {
    const std::vector<Scenario> all = scenarios(10'000, rails, 1);
    const double healthy = seconds_of_rank_0(all[0]);
    const double faulty = seconds_of_rank_0(all[1]);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const long mib = usage.ru_maxrss / 1024;
    std::printf(
        "rank 0 of 10,000: %.2f s with %s, %.2f s with %s (at most 1.5), %ld MiB (at most 200)\n",
        healthy, all[0].name.c_str(), faulty, all[1].name.c_str(), mib);
    return std::max(healthy, faulty) <= 1.5 && mib <= 200;
}

// Each node has a note, as most have.
bool nodes_receive_little() {
    bool little = true;
    for (const std::uint32_t count : {1000U, 10'000U}) {
        std::vector<NodeInfo> nodes = healthy_nodes(count, rails);
        for (NodeInfo& node : nodes) {
            node.findings = {{Code::default_gid_prefix, {}, std::string(300, 'm')}};
        }
        const BytesReceived bytes = bytes_of_healthy_run(nodes);
        std::printf(
            "each of %u nodes receives %zu bytes under PMI-1 and %zu under PMIx (at most "
            "3,000,000), "
            "and up to %zu at once from one rank (at most 8,000)\n",
            count, bytes.pmi1, bytes.pmix, bytes.largest);
        little = little && std::max(bytes.pmi1, bytes.pmix) <= 3'000'000 && bytes.largest <= 8000;
    }
    return little;
}

struct Score {
    std::size_t broken = 0;
    std::size_t missed = 0;
    std::size_t wronged = 0;
    std::size_t max_links = 0;

    void add(std::uint32_t nodes, const Scenario& scenario, unsigned seed) {
        Simulation job = scenario.on(nodes, rails, seed);
        const Ends blamed = blamed_ports(job.run());
        broken += scenario.broken.size();
        for (const End& port : scenario.broken) missed += 1 - blamed.count(port);
        for (const End& port : blamed) wronged += 1 - scenario.broken.count(port);
        max_links = std::max(max_links, job.max_ends);
    }
};

bool blame_is_right() {
    std::map<std::string, Score> scores;
    for (const std::uint32_t nodes : {2U, 3U, 4U, 5U, 8U, 16U, 33U, 64U, 256U, 1000U, 10'000U}) {
        for (unsigned seed = 1; seed <= std::clamp(5000 / nodes, 1U, 50U); ++seed) {
            for (const Scenario& scenario : scenarios(nodes, rails, seed)) {
                scores[scenario.name].add(nodes, scenario, seed);
            }
        }
    }
    bool right = true;
    std::printf("%-38s %8s %8s %15s %13s\n", "", "broken", "missed", "healthy blamed",
                "links a node");
    for (const auto& [name, score] : scores) {
        std::printf("%-38s %8zu %8zu %15zu %13zu\n", name.c_str(), score.broken, score.missed,
                    score.wronged, score.max_links);
        // Loss is a matter of chance, and can spare a port for a round.
        right = right && score.wronged == 0 &&
                score.missed <= (name.find("lose") == std::string::npos ? 0 : score.broken / 100);
    }
    return right;
}

}  // namespace
}  // namespace ibp::fabric

int main() {
    const bool fast = ibp::fabric::rank_0_is_fast_enough();
    const bool little = ibp::fabric::nodes_receive_little();
    return ibp::fabric::blame_is_right() && fast && little ? 0 : 1;
}
