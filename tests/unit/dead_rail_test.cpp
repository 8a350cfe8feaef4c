// Ports that are down where no setting says how many a node has, and what root may drain for.

#include "launch/inspection.h"
#include "probe/port_use.h"
#include "support.h"

namespace ibp::dead_rail_test {

Adapter on_board(Adapter adapter, const std::string& board, const std::string& address) {
    adapter.hardware.board_id = board;
    adapter.pci_address = address;
    adapter.node.path = "/dev/infiniband/uverbs0";
    return adapter;
}

Adapter dead(Adapter adapter) {
    adapter.signs_of_use["1"] = "its link has been up since the boot";
    return adapter;
}

Findings judged(const Facts& facts, const std::string& settings = "", bool strict = true) {
    return judge(facts, configured(settings), strict).findings;
}

TEST(DeadRails, AreThePortsThatWereMeantToWork) {
    const Adapter good = on_board(good_adapter("a"), "X", "0000:01:00.0");
    const auto beside_good = [&](const Adapter& other, const std::string& settings = "") {
        return shown(judged(node_with({good, other}), settings));
    };
    const Adapter rail = on_board(down_adapter("b"), "X", "0000:02:00.0");
    EXPECT_EQ(beside_good(dead(rail)), "port-down");
    EXPECT_EQ(beside_good(rail), "warning:port-down");
    EXPECT_EQ(beside_good(on_board(rail, "X", "0000:01:00.1")), "note:port-down");
    EXPECT_EQ(beside_good(dead(on_board(rail, "Y", "0000:02:00.0"))), "note:port-down");
    EXPECT_EQ(beside_good(dead(on_board(rail, "", "0000:02:00.0"))), "port-down");
    EXPECT_EQ(beside_good(dead(rail), "min_ports=1"), "note:port-down");
    EXPECT_EQ(beside_good(dead(rail), "ports=a"), "note:port-down");

    Facts facts = node_with({good, dead(rail)});
    facts.environment["NCCL_IB_HCA"] = "=a";
    EXPECT_EQ(verdict_of(judged(facts)), Verdict::pass);
    Adapter not_given = dead(rail);
    not_given.node.path.clear();
    EXPECT_EQ(beside_good(not_given), "note:port-down");
}

TEST(DeadRails, AreToldUnderFixAlsoIfAllAreEthernet) {
    EXPECT_EQ(shown(judged(node_with({down_adapter("a", "Ethernet")}), "", false)), "");
    EXPECT_EQ(shown(judged(node_with({dead(down_adapter("a", "Ethernet"))}), "", false)),
              "port-down");
}

TEST(DeadRails, ShowInCountersAddressesAndTheHistory) {
    const TempFolder tree;
    const Adapter infiniband = down_adapter("a");
    const auto sign = [&](const Adapter& adapter) {
        return PortUse(Tree(tree.path()), "/state").find_sign(adapter, adapter.ports[0]);
    };
    tree.write("sys/class/infiniband/a/ports/1/counters/link_downed", "0\n");
    EXPECT_EQ(sign(infiniband), "");
    tree.write("sys/class/infiniband/a/ports/1/counters/link_downed", "1\n");
    EXPECT_THAT(sign(infiniband), HasSubstr("has been up"));

    Adapter roce = down_adapter("b", "Ethernet");
    roce.ports[0].netdev = "eth1";
    tree.write("sys/class/infiniband/b/ports/1/gids/0",
               "fe80:0000:0000:0000:0000:0000:0000:0001\n");
    EXPECT_EQ(sign(roce), "");
    tree.write("sys/class/net/eth1/carrier_up_count", "1\n");
    EXPECT_THAT(sign(roce), HasSubstr("has been up"));
    tree.write("sys/class/infiniband/b/ports/1/gids/1",
               "0000:0000:0000:0000:0000:ffff:c000:0201\n");
    EXPECT_THAT(sign(roce), HasSubstr("has an address"));

    // Also after a reboot and a reading that found it down.
    History history;
    for (const Adapter& adapter : {good_adapter("c"), down_adapter("c"), down_adapter("c")}) {
        Survey survey;
        survey.adapters = {adapter};
        survey.adapters[0].readings = {{1, "", {{"link_downed", 0}}, false, {}}};
        remember(history, survey, {adapter.ports[0].state, 1, 1});
    }
    EXPECT_EQ(sign(down_adapter("c")), "");
    tree.write("state/history.json", write_history(history));
    EXPECT_THAT(sign(down_adapter("c")), HasSubstr("has seen it active"));
}

TEST(AdaptersAsResources, AJobsShareMeetsTheNodesMinimum) {
    const Adapter withheld = failed_adapter("b", Step::node, EPERM);
    EXPECT_EQ(verdict_of(judged(node_with({good_adapter("a"), withheld}), "min_ports=2")),
              Verdict::pass);
    const Findings none = judged(node_with({withheld}));
    ASSERT_EQ(verdict_of(none), Verdict::fail);
    EXPECT_FALSE(none[0].expects_repair);
}

TEST(RootsLook, DrainsOnlyForWhatNoJobBootOrMissingSettingExplains) {
    const auto verdict = [](const Facts& facts, std::int64_t uptime,
                            const std::string& settings = "") {
        const Configuration configuration = configured(settings);
        return split(drain_line({{configuration}, facts, judge_fitness(facts, configuration, true)},
                                {uptime < 300, true}),
                     ' ')[0];
    };
    EXPECT_EQ(verdict(node_with({good_adapter("a")}), 600), "OK");
    EXPECT_EQ(verdict(node_with({down_adapter("a")}), 600), "ERROR");
    EXPECT_EQ(verdict(node_with({down_adapter("a")}), 60), "UNKNOWN");
    EXPECT_EQ(verdict(node_with({failed_adapter("a", Step::cq, ENOMEM)}), 600), "UNLESS-BUSY");
    EXPECT_EQ(verdict(node_with({failed_adapter("a", Step::node, EPERM)}), 600), "UNKNOWN");
    Facts bare = node_with({});
    EXPECT_EQ(verdict(bare, 600), "UNKNOWN");
    EXPECT_THAT(judged(bare)[0].remedy.text, HasSubstr("min_ports=0"));
    EXPECT_EQ(verdict(bare, 600, "min_ports=1"), "ERROR");
    bare.survey.value().had_rdma = true;
    EXPECT_EQ(verdict(bare, 600), "ERROR");
}

}  // namespace ibp::dead_rail_test
