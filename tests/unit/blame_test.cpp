// Rails, peers and blame, on simulated fabrics. `./dev bench` runs the same at full size.

#include <cerrno>

#include "fabric/plan/results.h"
#include "simulation.h"
#include "support.h"

namespace ibp::fabric::blame_test {

// "n2 link-mtu mlx5_0:1" for a node to blame, and "between n[1-2] ..." where none is.
Strings findings_of(const Network& network, std::size_t needed_rails = 1) {
    const FabricResults results = judge_network(network, needed_rails);
    Strings lines;
    for (std::size_t rank = 0; rank < results.by_rank.size(); ++rank) {
        for (const Finding& finding : results.by_rank[rank]) {
            lines.emplace_back(trim(network.nodes[rank].name + " " + shown({finding}) + " " +
                                    finding.subject.text()));
        }
    }
    for (const Finding& finding : results.between_nodes) {
        EXPECT_FALSE(finding.blames_nodes);
        lines.push_back("between " + finding.nodes + " " + shown({finding}) + " " +
                        finding.subject.text());
    }
    return lines;
}

Strings findings_of(std::uint32_t nodes, const Paths& paths) {
    return findings_of(Simulation{healthy_nodes(nodes, 2), paths}.run());
}

Paths apart(const std::function<bool(std::uint32_t node)>& side) {
    return [side](End a, End b) {
        return a.second == 0 && side(a.first) != side(b.first) ? dead_path : Path();
    };
}

class AnySize : public testing::TestWithParam<std::uint32_t> {};

TEST_P(AnySize, BlamesTheBrokenPortsAndNoOthers) {
    const std::uint32_t nodes = GetParam();
    for (const Scenario& scenario : scenarios(nodes, 8, nodes)) {
        Simulation job = scenario.on(nodes, 8);
        EXPECT_EQ(blamed_ports(job.run()), scenario.broken) << scenario.name;
        EXPECT_LE(job.max_ends, 8U * 40) << scenario.name;
    }
}

INSTANTIATE_TEST_SUITE_P(Blame, AnySize, testing::Values(2, 3, 4, 5, 6, 7, 12, 35, 70));

TEST(Blame, FindsOneDeadPortAmongTenThousandNodes) {
    Simulation job{healthy_nodes(10'000, 1), from({{4711, 0}}, dead_path)};
    EXPECT_EQ(blamed_ports(job.run()), (Ends{{4711, 0}}));
    EXPECT_LE(job.max_ends, 7U);
}

TEST(Blame, AHealthyJobTakesOneRoundWithFourPeersForEachPort) {
    Simulation job{healthy_nodes(100, 8), at({}, {})};
    EXPECT_THAT(findings_of(job.run()), IsEmpty());
    EXPECT_THAT(job.phases, ElementsAre(Phase::first_round, Phase::stop));
    EXPECT_EQ(job.max_ends, 8U * 4);
}

TEST(Blame, EachSymptomHasItsCode) {
    const auto found = [](Path path) { return findings_of(4, from({{0, 1}}, path)); };
    EXPECT_THAT(found(dead_path), ElementsAre("n1 link-unreachable mlx5_1:1"));
    EXPECT_THAT(found({0, true, false}), ElementsAre("n1 link-unreachable mlx5_1:1"));
    EXPECT_THAT(found({0.9}), ElementsAre("n1 link-unreachable mlx5_1:1"));
    EXPECT_THAT(found({0, false}), ElementsAre("n1 link-mtu mlx5_1:1"));
    EXPECT_THAT(found({0.2}), ElementsAre("n1 link-lossy mlx5_1:1"));
    EXPECT_THAT(found({0.005}), IsEmpty());
}

TEST(Blame, SparesAHealthyNodeAllOfWhosePeersAreBroken) {
    // Of 12 nodes, the one at 5 is linked to those 1 and 4 away.
    const Ends around{{1, 0}, {4, 0}, {6, 0}, {9, 0}};
    EXPECT_EQ(blamed_ports(Simulation{healthy_nodes(12, 1), at(around, dead_path)}.run()), around);
}

TEST(Blame, TellsTwoFaultsOfFourNodesApart) {
    const Paths both = [](End a, End b) {
        return a == End{1, 0} ? dead_path : from({{2, 0}}, {0, false})(a, b);
    };
    EXPECT_THAT(findings_of(4, both),
                ElementsAre("n2 link-unreachable mlx5_0:1", "n3 link-mtu mlx5_0:1"));
}

TEST(Blame, NamesThePairWhereTheEvidenceCannotTell) {
    EXPECT_THAT(findings_of(2, from({{1, 0}}, dead_path)),
                ElementsAre("between n[1-2] link-unreachable mlx5_0:1"));
    const Network pair = Simulation{healthy_nodes(2, 1), from({{1, 0}}, dead_path)}.run();
    EXPECT_THAT(judge_network(pair, 1).between_nodes.at(0).message,
                testing::EndsWith("so neither end is blamed"));
    const Paths one_route = [](End a, End b) {
        return a == End{2, 1} && b == End{3, 1} ? dead_path : Path();
    };
    EXPECT_THAT(findings_of(9, one_route), ElementsAre("between n[3-4] link-unreachable mlx5_1:1"));
}

TEST(Blame, AnMtuThatIsWrongEverywhereBlamesNoNodeAndHidesNoDeadPort) {
    const Paths paths = [](End a, End /*b*/) {
        return a == End{0, 0} ? dead_path : Path{0, a.second != 0};
    };
    EXPECT_THAT(findings_of(6, paths),
                ElementsAre("n1 link-unreachable mlx5_0:1", "between n[2-6] link-mtu mlx5_0:1"));
}

TEST(Splits, NameTheirGroupsAndFailOnlyIfTooFewRailsAreWhole) {
    const Network network =
        Simulation{healthy_nodes(16, 2), apart([](std::uint32_t node) { return node < 6; })}.run();
    EXPECT_THAT(findings_of(network), ElementsAre("between n[1-16] warning:fabric-split mlx5_0:1"));
    EXPECT_THAT(findings_of(network, 2), ElementsAre("between n[1-16] fabric-split mlx5_0:1"));
    EXPECT_THAT(judge_network(network, 1).between_nodes.at(0).message,
                testing::EndsWith("n[7-16], n[1-6]"));
    EXPECT_THAT(findings_of(Simulation{healthy_nodes(3, 1), at({{0, 0}, {1, 0}}, dead_path)}.run()),
                ElementsAre("between n[1-3] fabric-split mlx5_0:1"));
}

TEST(Splits, BlameNoNodeHoweverTheNodesAreSpread) {
    for (const std::uint32_t nodes : {4U, 9U, 50U, 200U}) {
        for (const Paths& paths :
             {apart([](std::uint32_t node) { return node % 2 == 0; }),
              apart([](std::uint32_t node) { return node * node % 17 < 4; })}) {
            EXPECT_THAT(findings_of(nodes, paths), ElementsAre(HasSubstr("fabric-split"))) << nodes;
        }
    }
}

TEST(Blame, OnOmniPathOnlyARailThatCarriesSomethingIsJudged) {
    std::vector<NodeInfo> infos = healthy_nodes(4, 2);
    for (NodeInfo& info : infos) info.ports[0].unproven = info.ports[1].unproven = true;
    const Paths paths = [](End a, End /*b*/) {
        return a.second == 0 || a.first == 2 ? dead_path : Path{0.1};
    };
    const Network network = Simulation{infos, paths}.run();
    EXPECT_THAT(findings_of(network), ElementsAre("n3 link-unreachable mlx5_1:1"));
    EXPECT_EQ(judge_network(network, 1).untested.size(), 1U);
}

TEST(Blame, WhatArrivesLateIsNotLost) {
    Simulation job{healthy_nodes(5, 1), at({}, {})};
    job.meddle = [](std::uint32_t rank, Phase phase, WorkResult& answer) {
        for (LinkId link = 0; link < 30 && rank == 2 && phase != Phase::recount; ++link) {
            answer.counts.push_back({link});
        }
    };
    EXPECT_THAT(findings_of(job.run()), IsEmpty());
    EXPECT_TRUE(contains(job.phases, Phase::recount));
}

TEST(Blame, ANodeThatDropsOutIsSilentAndItsPeersAreSound) {
    for (const std::uint32_t nodes : {2U, 3U, 8U}) {
        Simulation job{healthy_nodes(nodes, 2), at({{1, 0}, {1, 1}}, dead_path)};
        job.meddle = [](std::uint32_t rank, Phase /*phase*/, WorkResult& answer) {
            if (rank == 1) answer.trouble = "it hung";
        };
        EXPECT_THAT(findings_of(job.run()), ElementsAre("n2 peer-silent"));
    }
}

TEST(Blame, NodesThatRanOutOfTimeAreNotBlamed) {
    Simulation job{healthy_nodes(4, 2), at({}, {})};
    job.meddle = [](std::uint32_t rank, Phase /*phase*/, WorkResult& answer) {
        if (rank < 2) answer.trouble = out_of_time;
    };
    const FabricResults results = judge_network(job.run(), 1);
    EXPECT_THAT(results.by_rank, testing::Each(IsEmpty()));
    ASSERT_EQ(results.between_nodes.size(), 1U);
    EXPECT_EQ(results.between_nodes[0].code, Code::peer_silent);
    EXPECT_EQ(results.between_nodes[0].nodes, "n[1-2]");
}

TEST(WorkResults, CountOnlyForTheirOwnLinks) {
    Simulation job{healthy_nodes(8, 1), at({}, {})};
    job.meddle = [](std::uint32_t rank, Phase /*phase*/, WorkResult& answer) {
        for (LinkId link = 0; link < 100 && rank == 7; ++link) answer.counts.push_back({link});
    };
    EXPECT_THAT(findings_of(job.run()), ElementsAre("n8 link-unreachable mlx5_0:1"));
}

Path with(const std::function<void(Path&)>& change) {
    Path path;
    change(path);
    return path;
}

Paths everywhere(const Path& path) {
    return [path](End /*a*/, End /*b*/) { return path; };
}

std::vector<NodeInfo> nodes_where(std::uint32_t count, std::uint32_t rails,
                                  const std::function<void(NodeInfo&)>& change) {
    std::vector<NodeInfo> infos = healthy_nodes(count, rails);
    for (NodeInfo& info : infos) change(info);
    return infos;
}

TEST(Flows, OneBadPathOfFourFailsNoJobAndBlamesNoNode) {
    const Path bad = with([](Path& path) { path.bad_paths = 0.25; });
    for (const std::uint32_t nodes : {2U, 3U, 4U, 12U}) {
        int told = 0;
        for (unsigned seed = 0; seed < 100; ++seed) {
            const Scenario scenario{"", everywhere(bad), {}, {}, seed % 2 == 0};
            const Strings found = findings_of(scenario.on(nodes, 2, seed).run());
            EXPECT_THAT(found, testing::Each(HasSubstr(" path-lossy "))) << nodes << " " << seed;
            told += found.empty() ? 0 : 1;
        }
        EXPECT_GE(told, 90) << nodes;
    }
}

TEST(Flows, LostDatagramsAloneAreAWarning) {
    const Path path = with([](Path& own) { own.passes_datagrams = false; });
    EXPECT_THAT(findings_of(4, from({{1, 0}}, path)), ElementsAre("n2 link-lossy mlx5_0:1"));
    EXPECT_THAT(
        findings_of(2, everywhere(path)),
        ElementsAre("between n[1-2] link-lossy mlx5_0:1", "between n[1-2] link-lossy mlx5_1:1"));
}

TEST(Libraries, AFaultThatOnlyOneMeetsFailsOnlyAJobThatShowsIt) {
    const auto found = [](std::array<bool, 2> shows, const Paths& paths) {
        const auto infos = nodes_where(4, 1, [&](NodeInfo& node) {
            node.shows = shows;
            node.ports[0].two_ways = true;
            node.ports[0].used_by = {shows[0] || !shows[1], shows[1] || !shows[0]};
        });
        return findings_of(Simulation{infos, paths}.run());
    };
    const Path closed = with([](Path& path) { path.closed_to = Library::ucx; });
    const Paths at_n3 = at({{2, 0}}, closed);
    EXPECT_THAT(found({false, false}, at_n3), ElementsAre("n3 warning:link-unreachable mlx5_0:1"));
    EXPECT_THAT(found({false, true}, at_n3), ElementsAre("n3 link-unreachable mlx5_0:1"));
    EXPECT_THAT(found({true, true}, at_n3), ElementsAre("n3 link-unreachable mlx5_0:1"));
    EXPECT_THAT(found({true, false}, at_n3), IsEmpty());
    EXPECT_THAT(found({false, true}, everywhere(closed)),
                ElementsAre("between n[1-4] fabric-split mlx5_0:1"));
    EXPECT_THAT(found({false, false}, at({{2, 0}}, dead_path)),
                ElementsAre("n3 link-unreachable mlx5_0:1"));
}

TEST(Arp, AFewPairsThatOnlyTimeOutAreAWarning) {
    const auto found = [](std::uint32_t nodes, int error) {
        return findings_of(nodes, [=](End a, End b) {
            const bool hit = a == End{0, 1} && b == End{1, 1};
            return hit ? with([=](Path& path) { path.loss = 1, path.error = error; }) : Path();
        });
    };
    EXPECT_THAT(found(4, ETIMEDOUT),
                ElementsAre("between n[1-2] warning:link-unreachable mlx5_1:1"));
    EXPECT_THAT(found(4, ENETUNREACH), ElementsAre("between n[1-2] link-unreachable mlx5_1:1"));
    EXPECT_THAT(found(2, ETIMEDOUT), ElementsAre("between n[1-2] link-unreachable mlx5_1:1"));
}

TEST(Causes, ComeBeforeTheCable) {
    const auto cause = [](int error) {
        const Path path = with([=](Path& own) { own.loss = 1, own.error = error; });
        const Network network = Simulation{healthy_nodes(4, 1), from({{2, 0}}, path)}.run();
        return judge_network(network, 1).by_rank.at(2).at(0).cause;
    };
    EXPECT_THAT(cause(ENETUNREACH), StartsWith("it has no route"));
    EXPECT_THAT(cause(ETIMEDOUT), StartsWith("it gets no answer to ARP"));
    EXPECT_EQ(cause(0), "");
}

TEST(Causes, ASharedSubnetBlamesNoNode) {
    const auto infos = nodes_where(4, 2, [](NodeInfo& node) {
        node.findings = {{Code::roce_shared_subnet, {Subject::ports, {"mlx5_0:1", "mlx5_1:1"}}}};
    });
    const FabricResults results =
        judge_network(Simulation{infos, at({{2, 1}}, dead_path)}.run(), 1);
    EXPECT_THAT(results.by_rank, testing::Each(testing::SizeIs(1)));
    ASSERT_EQ(shown(results.between_nodes), "link-unreachable");
    EXPECT_THAT(results.between_nodes[0].cause, HasSubstr("answer ARP for each other"));
    const Path half = with([](Path& path) { path.passes_datagrams = false; });
    const Findings found =
        judge_network(Simulation{infos, everywhere(half)}.run(), 1).between_nodes;
    ASSERT_EQ(shown(found), "link-lossy");
    EXPECT_EQ(found[0].cause, results.between_nodes[0].cause);
}

TEST(Rails, AFrontEndPortThatCarriesNothingIsANoteAndCostsNoSecondRound) {
    const auto infos = nodes_where(2, 2, [](NodeInfo& node) { node.ports[0].front_end = true; });
    Simulation job{infos, at({{0, 0}}, dead_path)};
    EXPECT_THAT(findings_of(job.run()), ElementsAre("n1 note:link-unreachable mlx5_0:1",
                                                    "n2 note:link-unreachable mlx5_0:1"));
    EXPECT_THAT(job.phases, ElementsAre(Phase::first_round, Phase::stop));
    EXPECT_THAT(findings_of(Simulation{infos, at({{0, 1}}, dead_path)}.run()),
                ElementsAre("between n[1-2] link-unreachable mlx5_1:1"));
    const auto three = nodes_where(3, 2, [](NodeInfo& node) { node.ports[0].front_end = true; });
    EXPECT_THAT(findings_of(Simulation{three, everywhere(dead_path)}.run()),
                testing::Contains("between n[1-3] fabric-split mlx5_1:1"));
}

// Rails that do not reach each other. On the node `swapped`, each port is on the other's rail.
Paths isolated(std::uint32_t swapped = UINT32_MAX) {
    return [=](End a, End b) {
        const auto rail = [=](End end) {
            return end.first == swapped ? 1 - end.second : end.second;
        };
        return rail(a) == rail(b) ? Path() : dead_path;
    };
}

TEST(Rails, ThatAreIsolatedConcernOnlyAJobThatMayCrossThem) {
    const auto infos = nodes_where(4, 2, [](NodeInfo& node) { node.crosses_rails = true; });
    Simulation job{infos, isolated()};
    EXPECT_THAT(findings_of(job.run()),
                ElementsAre("between n[1-4] rails-isolated mlx5_0:1,mlx5_1:1"));
    EXPECT_THAT(job.phases, ElementsAre(Phase::first_round, Phase::stop));
    EXPECT_THAT(findings_of(4, isolated()), IsEmpty());
    EXPECT_THAT(findings_of(Simulation{infos, at({{1, 1}, {3, 0}}, dead_path)}.run()),
                testing::Each(HasSubstr("link-unreachable")));
}

TEST(Rails, SwappedCablesFailAndSwappedNamesAreANote) {
    EXPECT_THAT(findings_of(4, isolated(2)), ElementsAre("n3 link-unreachable mlx5_0:1,mlx5_1:1"));
    const Network two = Simulation{healthy_nodes(2, 2), isolated(1)}.run();
    EXPECT_THAT(judge_network(two, 1).between_nodes.at(1).cause, HasSubstr("cables are swapped"));
    const Network joined = Simulation{healthy_nodes(2, 2), at({{1, 1}}, dead_path)}.run();
    EXPECT_EQ(judge_network(joined, 1).between_nodes.at(0).cause, "");

    std::vector<NodeInfo> infos = healthy_nodes(4, 2);
    std::swap(infos[2].ports[0], infos[2].ports[1]);
    const std::string note = "n3 note:ports-differ mlx5_1:1,mlx5_0:1";
    EXPECT_THAT(findings_of(Simulation{infos, isolated()}.run()), ElementsAre(note));
    // The names are right, and only NCCL goes by the order.
    EXPECT_THAT(findings_of(Simulation{infos, isolated(2)}.run()),
                ElementsAre("n3 warning:link-unreachable mlx5_0:1,mlx5_1:1"));
    infos[2].shows[0] = true;
    EXPECT_THAT(findings_of(Simulation{infos, isolated(2)}.run()),
                ElementsAre("n3 link-unreachable mlx5_0:1,mlx5_1:1"));
}

// Rails that do not reach each other, where the node `odd` has lost its first adapter.
Strings after_losing_an_adapter(std::uint32_t nodes, const std::string& name_of_second, bool dead) {
    constexpr std::uint32_t odd = 1;
    std::vector<NodeInfo> infos = healthy_nodes(nodes, 2);
    infos[odd].ports.erase(infos[odd].ports.begin());
    infos[odd].ports[0].name = name_of_second;
    const Paths paths = [dead](End a, End b) {
        const auto rail = [](End end) { return end.first == odd ? 1 : end.second; };
        return rail(a) != rail(b) || (dead && a.first == odd) ? dead_path : Path();
    };
    return findings_of(Simulation{infos, paths}.run());
}

TEST(Rails, ALostAdapterDoesNotShiftTheNextEvenIfThatIsRenamed) {
    for (const std::uint32_t nodes : {2U, 3U, 20U}) {
        for (const std::string name : {"mlx5_1:1", "mlx5_0:1", "ibp1s0:1"}) {
            EXPECT_THAT(after_losing_an_adapter(nodes, name, false),
                        ElementsAre("n2 ports-differ " + name));
        }
    }
    EXPECT_THAT(after_losing_an_adapter(4, "mlx5_1:1", true),
                ElementsAre("n2 ports-differ mlx5_1:1", "n2 link-unreachable mlx5_1:1"));
}

TEST(Rails, AnExtraAdapterOnAnotherNetworkFailsNoJob) {
    const auto found = [](const std::set<std::uint32_t>& with_extra, std::uint32_t extra) {
        std::vector<NodeInfo> infos = healthy_nodes(8, 2);
        for (const std::uint32_t node : with_extra) infos[node] = healthy_nodes(8, 3)[node];
        const auto network_of = [=](End end) {
            if (with_extra.count(end.first) == 0 || end.second < extra) return end.second;
            return end.second == extra ? 100 + end.first : end.second - 1;
        };
        const Paths paths = [=](End a, End b) {
            return network_of(a) == network_of(b) ? Path() : dead_path;
        };
        return findings_of(Simulation{infos, paths}.run());
    };
    EXPECT_THAT(found({3}, 0), IsEmpty());
    EXPECT_THAT(found({3, 6}, 2), ElementsAre("between n[4,7] warning:link-unreachable mlx5_2:1"));
}

TEST(Rails, PortsWithOtherNamesArePairedByPosition) {
    std::vector<NodeInfo> infos = healthy_nodes(3, 2);
    infos[0].ports[0].name = "mlx5_1:1";
    infos[0].ports[1].name = "mlx5_2:1";
    const Network network = pair_into_rails(infos);
    ASSERT_EQ(network.rails.size(), 2U);
    EXPECT_EQ(network.rails[1].name, "mlx5_1:1");
    EXPECT_EQ(network.info_of(network.rails[1].ports.at(0)).name, "mlx5_2:1");
}

TEST(Rails, AnotherLinkLayerOrRateIsAWarningAndAFailedNodeGetsNoSecondFinding) {
    std::vector<NodeInfo> infos = healthy_nodes(6, 1);
    infos[1].ports[0].link_layer = "Ethernet";
    infos[2].ports[0].rate = 100'000;
    infos[3] = {"n4", {{Code::memlock_low, {Subject::limit, {}}, "", {}}}};
    EXPECT_THAT(
        findings_of(Simulation{infos, at({{1, 0}}, dead_path)}.run()),
        ElementsAre("n2 ports-differ mlx5_0:1", "n3 ports-differ mlx5_0:1", "n4 memlock-low"));
}

TEST(Bandwidth, BlamesTheSlowEndInEitherDirection) {
    const Path slow{0, true, true, 5'000'000'000};
    const auto found = [](std::uint32_t nodes, const Paths& paths) {
        return findings_of(Simulation{healthy_nodes(nodes, 2), paths, 1, true}.run());
    };
    const Paths into = [slow](End /*a*/, End b) { return b == End{1, 1} ? slow : Path(); };
    for (const Paths& paths : {from({{1, 1}}, slow), into, at({{1, 1}}, slow)}) {
        EXPECT_THAT(found(3, paths), ElementsAre("n2 link-slow mlx5_1:1"));
        EXPECT_THAT(found(4, paths), ElementsAre("n2 link-slow mlx5_1:1"));
        EXPECT_THAT(found(40, paths), ElementsAre("n2 link-slow mlx5_1:1"));
    }
    EXPECT_THAT(found(2, into), ElementsAre("between n[1-2] link-slow mlx5_1:1"));
    EXPECT_THAT(found(4, from({{1, 1}}, {0, true, true, 7'000'000'000})), IsEmpty());
}

TEST(Bandwidth, ARailThatIsSlowEverywhereIsHeldAgainstOthersOfItsRate) {
    const Paths paths = [](End a, End /*b*/) {
        return a.second == 1 ? Path{0, true, true, 1'000'000} : Path();
    };
    EXPECT_THAT(findings_of(Simulation{healthy_nodes(4, 2), paths, 1, true}.run()),
                ElementsAre("between n[1-4] link-slow mlx5_1:1"));
    const auto infos = nodes_where(4, 2, [](NodeInfo& node) { node.ports[1].rate = 25'000; });
    EXPECT_THAT(findings_of(Simulation{infos, paths, 1, true}.run()), IsEmpty());
}

TEST(Bandwidth, OneSlowMomentIsNoFindingAndTurnsDoNotGrowWithTheJob) {
    Simulation job{healthy_nodes(300, 2), at({}, {}), 1, true};
    bool once = true;
    job.meddle = [&](std::uint32_t /*rank*/, Phase /*phase*/, WorkResult& answer) {
        if (answer.bytes_per_second > 0 && std::exchange(once, false)) answer.bytes_per_second = 1;
    };
    EXPECT_THAT(findings_of(job.run()), IsEmpty());
    EXPECT_LE(std::count(job.phases.begin(), job.phases.end(), Phase::bandwidth), 16);
}

}  // namespace ibp::fabric::blame_test
