// Whole runs of `fabric`: a thread for each rank, a launcher in memory, and the double of verbs.

#include "fabric/traffic/traffic.h"

#include <atomic>
#include <condition_variable>
#include <thread>

#include "fabric/job_report.h"
#include "fabric/rank.h"
#include "model/finding_json.h"
#include "model/libraries.h"
#include "simulation.h"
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
    std::size_t bytes = 0;  // as Slurm's pmi2 sends them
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
        store_.bytes += key.size() + 1 + std::to_string(rank_).size() + value.size() + 10;
        return std::nullopt;
    }

    RendezvousFailure barrier(Deadline /*deadline*/) override {
        std::unique_lock lock(store_.mutex);
        const int all = (store_.arrivals++ / store_.size + 1) * store_.size;
        if (store_.arrivals == all) store_.visible = std::exchange(store_.pending, {});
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

void on_each_rank(Store& store, const std::function<void(ThreadRendezvous&)>& work) {
    std::vector<std::thread> ranks;
    ranks.reserve(static_cast<std::size_t>(store.size));
    for (int rank = 0; rank < store.size; ++rank) {
        ranks.emplace_back([&, rank] {
            ThreadRendezvous rendezvous(store, rank);
            work(rendezvous);
        });
    }
    for (std::thread& rank : ranks) rank.join();
}

struct Job {
    Job(DoubleAdapter (*kind)(int), int nodes, int ports_of_node = 1) : ports(ports_of_node) {
        for (int number = 1; number <= nodes * ports; ++number) {
            adapters.push_back(kind(number));
            for (const char* index : {"1", "3"}) {
                files.write("sys/class/infiniband/hca" + std::to_string(number) +
                                "/ports/1/gid_attrs/types/" + index,
                            "RoCE v2\n");
            }
        }
    }

    void be_rank(Rendezvous& rendezvous, const Verbs& verbs, std::string& report) {
        const int rank = rendezvous.rank();
        const JobSettings settings(rank == 1 && !on_n2.empty() ? on_n2 : variables);
        std::vector<Adapter> own;
        TrafficSetup setup{
            {wishes_of(Library::nccl, settings), wishes_of(Library::ucx, settings)}, {}, bandwidth};
        for (int number = rank * ports + 1; number <= (rank + 1) * ports; ++number) {
            own.push_back(good_adapter("hca" + std::to_string(number)));
            setup.cards.push_back(
                {own.back().name, "a model", "",
                 pci_addresses.at(static_cast<std::size_t>(rank)).empty()
                     ? ""
                     : pci_addresses.at(static_cast<std::size_t>(rank)).at(own.size() - 1),
                 "", "", ""});
        }
        Participant self{
            {"n" + std::to_string(rank + 1)}, nullptr, bandwidth, std::chrono::minutes(1)};
        offer_ports(judge(node_with(own), configured(""), true), settings, self.node);
        self.node.crosses_rails = false;
        Traffic traffic(verbs, Tree(files.path()), [](const std::string& /*action*/) {});
        traffic.open(self.node.ports, setup);
        self.carry_out = [&](WorkOrder order, Deadline /*deadline*/) {
            if (rank == 1 && before_each_order) before_each_order(order);
            order.milliseconds = 2000;
            return traffic.carry_out(order);
        };
        const ProtocolResult run = take_part(rendezvous, self, Deadline(std::chrono::minutes(5)));
        if (!run.conductor) return;
        const Network& network = run.conductor->network();
        FabricResults results = judge_network(network, 1);
        require_a_rail(network, results);
        const FabricReport whole(network.nodes, results, Settings());
        report = whole.as_text(false);
        verdict = whole.verdict();
    }

    // The report, on one line.
    std::string run() {
        VerbsDouble lab(adapters, cables);
        lab.arp = arp;
        lab.arp_time = Milliseconds(300);
        Store store{static_cast<int>(adapters.size()) / ports};
        std::string report;
        on_each_rank(store,
                     [&](Rendezvous& rendezvous) { be_rank(rendezvous, lab.verbs, report); });
        connections = lab.connections;
        remote_regions = lab.remote_regions;
        return join(nonempty_pieces(join(split(report, '\n'), " "), ' '), " ");
    }

    int ports;
    std::vector<DoubleAdapter> adapters;
    VerbsDouble::Cables cables;
    std::function<bool(std::size_t, std::size_t)> arp;
    Variables variables;
    Variables on_n2;
    std::array<Strings, 16> pci_addresses;                    // by rank
    std::function<void(const WorkOrder&)> before_each_order;  // on n2
    bool bandwidth = false;
    TempFolder files;

    Verdict verdict = Verdict::unknown;
    std::vector<ibv_qp_attr> connections;
    std::vector<int> remote_regions;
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
    job.cables = [](const DoublePacket& packet) { return packet.to != 2 || packet.size <= 1024; };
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
    Traffic traffic(lab.verbs, Tree(nowhere.path()), [](const std::string& /*action*/) {});
    std::vector<PortInfo> ports{{"hca1:1", "Ethernet"}};
    traffic.open(ports, {});
    const Contact own =
        traffic.carry_out({7, Phase::first_round, 2, {}, 0, true}).introduction.contact(0, 0);
    const auto lacking = [&](std::uint32_t link, std::uint32_t peer_rank) {
        const LinkEnd end{link, 0, {peer_rank, 0}};
        return traffic.carry_out({7, Phase::first_round, 2, {end}, 0, false, {{{own, own}}}})
            .counts;
    };
    EXPECT_THAT(lacking(0, 0), IsEmpty());
    EXPECT_EQ(lacking(1, 1).at(0).flows.at(0).small, 0);
}

TEST(Traffic, ANodeThatIsLateInEveryRoundLosesNothing) {
    Job job(DoubleAdapter::roce, 4);
    job.before_each_order = [](const WorkOrder& order) {
        if (order.phase != Phase::recount && !order.preparing) {
            std::this_thread::sleep_for(Milliseconds(1500));
        }
    };
    EXPECT_EQ(job.run(), all_pass);
}

TEST(Traffic, EfaIsTestedByDatagramsAndIsUnknownIfNoneArrives) {
    Job job(DoubleAdapter::efa, 4);
    EXPECT_EQ(job.run(), all_pass);
    job.cables = [](const DoublePacket& /*packet*/) { return false; };
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("not tested: hca1:1 on n1"),
                                          HasSubstr("no rail was tested")));
    EXPECT_EQ(job.verdict, Verdict::unknown);
}

TEST(Traffic, ConnectionsAreProvedWithoutDatagrams) {
    Job job(DoubleAdapter::roce, 4);
    job.cables = [](const DoublePacket& packet) { return !packet.datagram; };
    EXPECT_THAT(job.run(),
                HasSubstr("[link-lossy] n[1-4] reliable connections work, but no datagrams pass"));
    EXPECT_EQ(job.verdict, Verdict::pass);
}

TEST(Traffic, DatagramsDoNotHideThatConnectionsFail) {
    Job job(DoubleAdapter::roce, 4);
    job.cables = [](const DoublePacket& packet) { return packet.datagram || packet.from != 2; };
    EXPECT_THAT(job.run(), HasSubstr("datagrams pass, but reliable connections do not"));
}

TEST(Traffic, OneBadPathOfFourFailsNoJob) {
    Job job(DoubleAdapter::roce, 4);
    // The low bits of Soft-RoCE's source port.
    job.cables = [](const DoublePacket& packet) {
        return (packet.queue_pair * 0x61c88647 >> 18) % 4 != 0;
    };
    EXPECT_THAT(job.run(),
                testing::AllOf(HasSubstr("[path-lossy]"), testing::Not(HasSubstr("[link-"))));
    EXPECT_EQ(job.verdict, Verdict::pass);
}

TEST(Traffic, ATrafficClassThatIsDroppedConcernsOnlyUcx) {
    Job job(DoubleAdapter::roce, 3);
    job.cables = [](const DoublePacket& packet) { return packet.traffic_class != 106; };
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("UCX would use traffic class 106"),
                                          HasSubstr("export UCX_IB_TRAFFIC_CLASS=0")));
    EXPECT_EQ(job.verdict, Verdict::pass);
    job.variables = {{"UCX_TLS", "rc"}};
    EXPECT_THAT(job.run(), HasSubstr("failure [fabric-split] n[1-3] for UCX,"));
    for (const char* variable : {"UCX_IB_TRAFFIC_CLASS", "NCCL_IB_SL"}) {
        job.variables = {{variable, "0"}};
        EXPECT_EQ(job.run(), "3 nodes: 3 pass, 0 fail, 0 unknown tested hca1:1 on 3 nodes");
    }
}

TEST(Traffic, NcclMeetsALimitedKeyAtIndex0) {
    Job job(DoubleAdapter::infiniband, 3);
    for (DoubleAdapter& adapter : job.adapters) adapter.keys = {0x7fff, 0x8020};
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("warning [fabric-split] n[1-3] for NCCL,"),
                                          HasSubstr("export NCCL_IB_PKEY=1")));
}

TEST(Traffic, PortsArePairedByPciAddress) {
    Job job(DoubleAdapter::infiniband, 3, 2);
    job.pci_addresses[1] = {"0000:81:00.0", "0000:01:00.0"};
    job.cables = [](const DoublePacket& packet) {
        const auto rail = [](std::size_t adapter) {
            return (adapter + (adapter / 2 == 1 ? 1 : 0)) % 2;
        };
        return rail(packet.from) == rail(packet.to);
    };
    EXPECT_THAT(job.run(), StartsWith("3 nodes: 3 pass"));
    job.pci_addresses[1].clear();
    EXPECT_THAT(job.run(), testing::AllOf(HasSubstr("cables are swapped"),
                                          HasSubstr("hca3:1 has the port GUID 0x00000000000c0003"),
                                          HasSubstr("a model"), testing::EndsWith("--exclude=n2")));
}

TEST(Traffic, AVerbsErrorOnOnePortIsUnknown) {
    Job job(DoubleAdapter::roce, 3);
    job.adapters[2].lockable_bytes = 64 << 10;
    EXPECT_THAT(job.run(), HasSubstr("unknown [peer-silent] n3 hca3:1 could not be tested: "
                                     "creating a completion queue failed"));
}

TEST(Quirks, FourPeersTakeUnderTwoMiBOfLockedMemory) {
    Job job(DoubleAdapter::infiniband, 6);
    for (DoubleAdapter& adapter : job.adapters) adapter.lockable_bytes = 2 << 20;
    EXPECT_THAT(job.run(), StartsWith("6 nodes: 6 pass"));
}

TEST(Quirks, SmallQueuesAndAVlanTagInTheLengthLoseNothing) {
    Job job(DoubleAdapter::roce, 4);
    job.adapters[0].max_qp_wr = 512;
    job.adapters[1].max_cqe = 1024;
    job.adapters[2].vlan_in_length = 100;
    EXPECT_EQ(job.run(), all_pass);
}

TEST(Quirks, AnAdapterWithoutDatagramsPassesByItsConnections) {
    Job job(DoubleAdapter::roce, 4);
    job.adapters[1].lacks_datagrams = job.adapters[2].lacks_datagrams = true;
    EXPECT_EQ(job.run(), all_pass);
}

TEST(Quirks, DeadPeersDoNotCondemnAWitnessThatResolvesInTurn) {
    Job job(DoubleAdapter::roce, 8);
    job.adapters[0].resolves_in_turn = true;
    job.arp = [](std::size_t from, std::size_t to) { return from < 3 && to < 3; };
    EXPECT_THAT(job.run(), testing::AllOf(StartsWith("8 nodes: 3 pass, 5 fail, 0 unknown"),
                                          HasSubstr("no answer to ARP"),
                                          testing::EndsWith("--exclude='n[4-8]'")));
}

TEST(Quirks, ArpThatIsLostOnceIsNoFaultAndSlowArpAWarningForUcx) {
    Job job(DoubleAdapter::roce, 4);
    std::array<std::atomic<int>, 4> tries{};
    int lost = 1;
    job.arp = [&](std::size_t from, std::size_t to) { return from != 2 || ++tries.at(to) > lost; };
    EXPECT_EQ(job.run(), all_pass);
    lost = 6;
    for (std::atomic<int>& count : tries) count = 2;
    EXPECT_THAT(job.run(), HasSubstr("ARP is slow to answer"));
    EXPECT_EQ(job.verdict, Verdict::pass);
}

TEST(Traffic, BandwidthWritesToAlignedPagesWithRelaxedOrderingWhereThereIsAny) {
    Job job(DoubleAdapter::infiniband, 2);
    job.bandwidth = true;
    job.adapters[1].lacks_relaxed_ordering = true;
    EXPECT_THAT(job.run(), HasSubstr("tested hca1:1 on 2 nodes: median "));
    constexpr int plain = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
    EXPECT_THAT(job.remote_regions, testing::UnorderedElementsAre(plain, plain | 1 << 20));
}

TEST(Protocol, PutsWhatTheBenchmarkCounts) {
    const std::vector<NodeInfo> nodes = healthy_nodes(70, 8);
    Store store{70};
    on_each_rank(store, [&](Rendezvous& rendezvous) {
        const auto rank = static_cast<std::uint32_t>(rendezvous.rank());
        const auto work = [&](const WorkOrder& order, Deadline /*deadline*/) {
            EXPECT_EQ(order.peers.size(), order.preparing ? 0U : 32U);
            for (std::size_t i = 0; i < order.peers.size(); ++i) {
                const Seat peer = order.ends.at(i).peer;
                EXPECT_EQ(order.peers[i].contacts[1].address.gid_low,
                          made_up_addresses(peer.rank, 8).even.at(peer.port).address.gid_low);
            }
            return order.preparing ? WorkResult{{}, 0, "", {}, made_up_addresses(rank, 8)}
                                   : WorkResult();
        };
        EXPECT_FALSE(
            take_part(rendezvous, {nodes[rank], work}, Deadline(std::chrono::minutes(5))).failure);
    });
    // The token is random, and so is its length.
    EXPECT_NEAR(static_cast<double>(store.bytes),
                static_cast<double>(bytes_of_healthy_run(nodes).pmi1), 8);
    EXPECT_LT(store.bytes, 70U * 300);
}

TEST(Packets, CountOnlyWithTheRunsToken) {
    const Head head{7, 0, 0, 3, 9, Head::small};
    const std::string bytes(reinterpret_cast<const char*>(&head), sizeof head);
    EXPECT_EQ(read_head(bytes, 7).value_or(Head{}).flow, 3U);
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
    const Findings read = as_rank_0_reads({{Code::port_down, {}, std::string(200'000, '=')}});
    ASSERT_EQ(verdict_of(read), Verdict::fail);
    EXPECT_THAT(read[0].message, testing::EndsWith("==..."));
}

TEST(Messages, SayOnlyHowANodeDiffersFromRank0s) {
    std::vector<NodeInfo> nodes = healthy_nodes(2, 8);
    for (NodeInfo& node : nodes) {
        node.findings = {{Code::pcie_limited, {}, std::string(500, 'm')}};
        node.findings[0].cards = {
            {"a", "ConnectX-7", "MT_1", "0000:01:00.0", "3", node.name, "28.1"}};
    }
    const std::string shortened = shorten(encode(nodes[0]), encode(nodes[1]));
    EXPECT_LT(shortened.size(), 40U) << shortened;
    EXPECT_EQ(restore(encode(nodes[0]), shortened), encode(nodes[1]));
}

TEST(Messages, OfAnotherVersionAreRefusedButSettingsMayNameLaterCodes) {
    EXPECT_FALSE(decode<NodeInfo>("2,n1,,,,,,,,,,"));
    EXPECT_THAT(decode<NodeInfo>("3,n1,,,later+link-mtu,,,,,,,").value_or(NodeInfo()).ignore,
                ElementsAre(Code::link_mtu));
}

TEST(Jobs, ShowTheirLibraryByAVariableOrAGpu) {
    const auto node = [](const Variables& variables, bool has_gpu) {
        NodeInfo info;
        offer_ports(judge(node_with({good_adapter("mlx5_0")}), configured(""), true), variables,
                    info, has_gpu);
        return std::array{info.ports.at(0).used_by[0], info.ports[0].used_by[1],
                          info.crosses_rails};
    };
    EXPECT_THAT(node({}, false), ElementsAre(true, true, false));
    EXPECT_THAT(node({}, true), ElementsAre(true, false, true));
    EXPECT_THAT(node({{"NCCL_CROSS_NIC", "0"}}, false), ElementsAre(true, false, false));
    EXPECT_THAT(node({{"UCX_TLS", "rc"}}, false), ElementsAre(false, true, false));
}

TEST(Jobs, LeaveOutAPortWithoutAnAddressOnlyBesideOneThatHasOne) {
    Adapter bare = good_adapter("mlx5_0", "Ethernet");
    bare.ports[0].lacks_address = true;
    const auto untested = [](const std::vector<Adapter>& adapters) {
        NodeInfo info;
        offer_ports(judge(node_with(adapters), configured(""), true), Variables(), info);
        return info.ports.at(0).untested;
    };
    EXPECT_EQ(untested({bare}), "");
    EXPECT_EQ(untested({bare, good_adapter("mlx5_1", "Ethernet")}), "it has no IP address");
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
