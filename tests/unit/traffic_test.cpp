// Whole runs of `fabric`: a thread for each rank, a launcher in memory, and the double of verbs.

#include "fabric/traffic/traffic.h"

#include <condition_variable>
#include <thread>

#include "fabric/job_report.h"
#include "fabric/rank.h"
#include "model/finding_json.h"
#include "support.h"
#include "verbs_double.h"

namespace ibp::fabric::traffic_test {

struct Store {
    int size = 0;
    std::mutex mutex = {};
    std::condition_variable released = {};
    std::map<std::pair<int, std::string>, std::string> pending = {};
    std::map<std::pair<int, std::string>, std::string> visible = {};
    int arrivals = 0;
};

// Holds its user to the limits that the launchers have.
class ThreadRendezvous : public Rendezvous {
public:
    ThreadRendezvous(Store& store, int rank) : store_(store), rank_(rank) {}

    int rank() const override { return rank_; }
    int size() const override { return store_.size; }
    bool first_on_node() const override { return true; }

    RendezvousFailure put(const std::string& key, const std::string& value,
                          Deadline /*deadline*/) override {
        EXPECT_LE(key.size(), max_key_bytes);
        EXPECT_LE(value.size(), max_value_bytes);
        EXPECT_EQ(printable(value).find_first_of(" =\\"), std::string::npos) << value;
        const std::lock_guard lock(store_.mutex);
        EXPECT_TRUE(store_.pending.emplace(std::pair(rank_, key), value).second) << key;
        return std::nullopt;
    }

    RendezvousFailure barrier(Deadline /*deadline*/) override {
        std::unique_lock lock(store_.mutex);
        const int all = (store_.arrivals++ / store_.size + 1) * store_.size;
        if (store_.arrivals == all) store_.visible = store_.pending;
        store_.released.notify_all();
        store_.released.wait(lock, [&] { return store_.arrivals >= all; });
        return std::nullopt;
    }

    RendezvousValue get(int rank, const std::string& key, Deadline /*deadline*/) override {
        const std::lock_guard lock(store_.mutex);
        EXPECT_EQ(store_.visible.count({rank, key}), 1U) << key;
        return {store_.visible[{rank, key}], std::nullopt};
    }

    std::optional<bool> reached_barrier(int /*rank*/, Deadline /*deadline*/) override { return {}; }
    std::string host_of(int /*rank*/, Deadline /*deadline*/) override { return ""; }
    void finish(Deadline /*deadline*/) override {}
    void abort(int /*status*/, Deadline /*deadline*/) override {}

private:
    Store& store_;
    int rank_;
};

struct Job {
    Job(DoubleAdapter (*kind)(int), int nodes, int ports_of_node = 1) : ports(ports_of_node) {
        for (int number = 1; number <= nodes * ports; ++number) adapters.push_back(kind(number));
    }

    void be_rank(Store& store, const Verbs& verbs, int rank, std::string& report) {
        Traffic traffic(verbs, [](const std::string& /*action*/) {});
        Participant self{{"n" + std::to_string(rank + 1)}, nullptr, bandwidth, {}};
        for (int number = rank * ports + 1; number <= (rank + 1) * ports; ++number) {
            traffic.open(self.node.ports.emplace_back(
                             PortInfo{"hca" + std::to_string(number) + ":1", "any"}),
                         Tree(nowhere.path()), wishes_of_job(rank == 1 ? on_n2 : Variables()),
                         bandwidth);
        }
        self.carry_out = [&](const WorkOrder& order, Deadline /*deadline*/) {
            if (rank == 1 && before_each_order) before_each_order(order);
            return traffic.carry_out(order);
        };
        ThreadRendezvous rendezvous(store, rank);
        const ProtocolResult run = take_part(rendezvous, self, Deadline(std::chrono::minutes(5)));
        if (!run.conductor) return;
        const Network& network = run.conductor->network();
        report = FabricReport(network.nodes, judge_network(network, 1), Settings()).as_text(false);
    }

    // The report, on one line.
    std::string run() {
        const VerbsDouble lab(adapters, cables);
        Store store{static_cast<int>(adapters.size()) / ports};
        std::string report;
        std::vector<std::thread> ranks;
        ranks.reserve(adapters.size());
        for (int rank = 0; rank < store.size; ++rank) {
            ranks.emplace_back([&, rank] { be_rank(store, lab.verbs, rank, report); });
        }
        for (std::thread& rank : ranks) rank.join();
        connections = lab.connections;
        return join(nonempty_pieces(join(split(report, '\n'), " "), ' '), " ");
    }

    int ports;
    std::vector<DoubleAdapter> adapters;
    VerbsDouble::Cables cables;
    Variables on_n2;
    std::function<void(const WorkOrder&)> before_each_order;  // on n2
    bool bandwidth = false;
    std::vector<ibv_qp_attr> connections;
    TempFolder nowhere;
};

constexpr const char* all_pass = "4 nodes: 4 pass, 0 fail, 0 unknown tested hca1:1 on 4 nodes";

TEST(Traffic, PassesOnInfiniBandWithMixedMtusKeysAndRouteHeaders) {
    Job job(DoubleAdapter::infiniband, 4);
    job.adapters[1].port.active_mtu = IBV_MTU_1024;
    job.adapters[2].keys = {0x7fff, 0xffff};
    job.adapters[3].port.flags = IBV_QPF_GRH_REQUIRED;
    EXPECT_EQ(job.run(), all_pass);
    ASSERT_GE(job.connections.size(), 12U);
    for (const ibv_qp_attr& connection : job.connections) EXPECT_EQ(connection.qp_access_flags, 0U);
}

TEST(Traffic, SixteenPortsANodeFitTheLaunchersLimits) {
    EXPECT_THAT(
        Job(DoubleAdapter::roce, 3, 16).run(),
        testing::AllOf(StartsWith("3 nodes: 3 pass"), HasSubstr("tested hca16:1 on 3 nodes")));
}

TEST(Traffic, APortInAnotherPartitionIsBlamed) {
    Job job(DoubleAdapter::infiniband, 4);
    job.adapters[0].keys = {0x8001};
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("[link-unreachable] n1 hca1:1 reaches none"),
                                          testing::EndsWith("--exclude=n1")));
}

TEST(Traffic, ASwitchPortWithASmallMtuIsBlamedWithItsDirection) {
    Job job(DoubleAdapter::roce, 4);
    job.cables = [](std::size_t /*from*/, std::size_t to, std::size_t size) {
        return to != 2 || size <= 1024;
    };
    EXPECT_THAT(job.run(), HasSubstr("[link-mtu] n3 hca3:1 passes small packets, but loses those "
                                     "of 4096 bytes that are sent to it"));
}

TEST(Traffic, AWrongGidIndexOnOneNodeIsNamed) {
    Job job(DoubleAdapter::roce, 4);
    job.on_n2 = {{"NCCL_IB_GID_INDEX", "0"}};
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("the job sets NCCL_IB_GID_INDEX=0"),
                                          testing::EndsWith("--exclude=n2")));
    job.on_n2 = {{"NCCL_IB_GID_INDEX", "5"}};
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("NCCL_IB_GID_INDEX=5 names no GID"),
                                          testing::EndsWith("--exclude=n2")));
}

TEST(Traffic, WhatComesBackToItsSenderDoesNotCount) {
    VerbsDouble lab({DoubleAdapter::roce(1)});
    const TempFolder nowhere;
    Traffic traffic(lab.verbs, [](const std::string& /*action*/) {});
    PortInfo port{"hca1:1", "Ethernet"};
    traffic.open(port, Tree(nowhere.path()), {}, false);
    const auto received = [&](std::uint32_t link, std::uint32_t peer_rank) {
        const LinkEnd end{link, 0, peer_rank, 0, port.address, port.inbox};
        return traffic.carry_out({7, Phase::first_round, {end}, 0}).counts.at(link).small;
    };
    EXPECT_EQ(received(0, 0), small_datagrams(Phase::first_round));
    EXPECT_EQ(received(1, 1), 0);
}

TEST(Traffic, ANodeThatIsLateInEveryRoundLosesNothing) {
    Job job(DoubleAdapter::roce, 4);
    job.before_each_order = [](const WorkOrder& order) {
        if (order.phase != Phase::recount) std::this_thread::sleep_for(Milliseconds(1500));
    };
    EXPECT_EQ(job.run(), all_pass);
}

TEST(Traffic, EfaIsTestedByDatagramsAndPassesIfNoneArrives) {
    Job job(DoubleAdapter::efa, 4);
    EXPECT_EQ(job.run(), all_pass);
    job.cables = [](std::size_t /*from*/, std::size_t /*to*/, std::size_t /*size*/) {
        return false;
    };
    EXPECT_THAT(job.run(),
                StartsWith("4 nodes: 4 pass, 0 fail, 0 unknown not tested: hca1:1 on n1"));
}

TEST(Traffic, APortWithoutAnAddressIsNotTestedAndPasses) {
    Job job(DoubleAdapter::roce, 3);
    job.adapters[2].gids.resize(2);
    EXPECT_EQ(job.run(),
              "3 nodes: 3 pass, 0 fail, 0 unknown tested hca1:1 on 2 nodes not tested: hca3:1 on "
              "n3: it has no IP address");
}

TEST(Traffic, BandwidthGivesEachRailsFigures) {
    Job job(DoubleAdapter::infiniband, 2);
    job.bandwidth = true;
    EXPECT_THAT(job.run(), HasSubstr("tested hca1:1 on 2 nodes: median "));
}

TEST(Packets, CountOnlyWithTheRunsToken) {
    const Head head{7, 0, 0, 3, 9};
    const std::string bytes(reinterpret_cast<const char*>(&head), sizeof head);
    EXPECT_EQ(read_head(bytes, 7).value_or(Head{}).link, 3U);
    EXPECT_FALSE(read_head(bytes, 8));
    EXPECT_FALSE(read_head(bytes.substr(0, 31), 7));
}

Findings as_rank_0_reads(const Findings& findings) {
    NodeInfo node{"n1", findings};
    node.ports.resize(max_tested_ports, {"mlx5_0:1", "InfiniBand"});
    const std::string text = encode(node);
    EXPECT_EQ(printable(text).find_first_of(" =\\"), std::string::npos);
    return decode<NodeInfo>(text).value_or(NodeInfo()).findings;
}

TEST(Messages, CarryAFindingWhole) {
    Finding finding{Code::unrecognised,
                    {Subject::ports, {"a:1", "b:1"}},
                    std::string(5000, 'm') + R"( "+~!%2c,=\x1b;)",
                    by_administrator("load it: now", {"modprobe ib_uverbs", "echo 'a=b' >/x"}),
                    "it is blacklisted",
                    Severity::warning};
    finding.later_code = "of-a-later-release";
    finding.cards = {{"a", "ConnectX-7", "MT_1", "0000:01:00.0", "3", "1:2", "28.1"}};
    EXPECT_EQ(keyed::write(as_rank_0_reads({finding})), keyed::write(Findings{finding}));
}

TEST(Messages, KeepTheWorstOfTooManyFindingsWhole) {
    Findings findings(2000, {Code::pcie_limited, {}, "a note"});
    findings.push_back({Code::port_down, {}, std::string(30'000, 'm')});
    const Findings read = as_rank_0_reads(findings);
    ASSERT_GT(read.size(), 100U);
    EXPECT_EQ(write_form(read[0]), write_form(findings.back()));
}

TEST(Messages, AFailureThatIsLongerThanAMessageStillFailsItsNode) {
    const Findings read = as_rank_0_reads({{Code::port_down, {}, std::string(100'000, '=')}});
    ASSERT_EQ(verdict_of(read), Verdict::fail);
    EXPECT_THAT(read[0].message, testing::EndsWith("==..."));
}

TEST(Messages, OfAHealthyNodeAreShort) {
    EXPECT_EQ(encode(NodeInfo{"n1"}), "2,n1,0,,,,0,0,");
    const Finding note{Code::memlock_raised, {Subject::limit, {}}, "raised"};
    EXPECT_LT(encode(NodeInfo{"n1", {note}}).size(), 150U);
}

TEST(Messages, OfAnotherVersionAreRefusedButSettingsMayNameLaterCodes) {
    EXPECT_FALSE(decode<NodeInfo>("1,n1,0,,,,0,0,"));
    EXPECT_THAT(decode<NodeInfo>("2,n1,0,,later+link-mtu,,0,0,").value_or(NodeInfo()).ignore,
                ElementsAre(Code::link_mtu));
}

TEST(Jobs, OfferThePortsThatTheirDeviceListsSelect) {
    const auto offered = [](const Variables& variables, Adapter third = good_adapter("mlx5_10")) {
        const Facts facts = node_with({good_adapter("mlx5_0"), good_adapter("mlx5_1"),
                                       std::move(third), good_adapter("mlx5_bond", "Ethernet")});
        NodeInfo info;
        offer_ports(judge(facts, configured(""), true), variables, info);
        Strings names;
        for (const PortInfo& port : info.ports) names.push_back(port.name);
        if (variables.count("NCCL_IB_HCA") > 0) {
            EXPECT_EQ(names.size() + info.left_out.size(), 3U);
        }
        return join(names, " ");
    };
    EXPECT_EQ(offered({}), "mlx5_0:1 mlx5_1:1 mlx5_10:1");
    EXPECT_EQ(offered({{"NCCL_IB_HCA", "mlx5_1"}}), "mlx5_1:1 mlx5_10:1");
    EXPECT_EQ(offered({{"NCCL_IB_HCA", "^=mlx5_1"}}), "mlx5_0:1 mlx5_10:1");
    EXPECT_EQ(offered({{"NCCL_IB_HCA", "=mlx5_1"}, {"UCX_NET_DEVICES", "mlx5_0:1"}}),
              "mlx5_0:1 mlx5_1:1");
    EXPECT_EQ(offered({{"UCX_NET_DEVICES", "eth0"}}), "mlx5_0:1 mlx5_1:1 mlx5_10:1");
    EXPECT_EQ(offered({}, down_adapter("mlx5_10")), "mlx5_0:1 mlx5_1:1");
    EXPECT_EQ(offered({}, failed_adapter("mlx5_10", Step::cq, EIO)), "");
}

}  // namespace ibp::fabric::traffic_test
