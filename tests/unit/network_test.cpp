// Networks as sites build them, as far as one node can see them.

#include <cerrno>

#include "command.h"
#include "model/libraries.h"

namespace ibp::network_test {

// mlx5's usual table: RoCE v1 and v2 for the link-local address, and then for each other.
std::vector<RoceGid> table_of(const Strings& addresses) {
    std::vector<RoceGid> table{{0, "fe80::1", false}, {1, "fe80::1", true}};
    for (const std::string& address : addresses) {
        for (const bool v2 : {false, true}) {
            table.push_back({static_cast<int>(table.size()), address, v2});
        }
    }
    return table;
}

// NCCL 2.30: src/transport/net_ib/connect.cc, ncclUpdateGidIndex.
// UCX 1.22: src/uct/ib/base/ib_device.c, uct_ib_device_select_gid.
TEST(Libraries, EachSearchesForItsOwnGid) {
    const auto gid = [](Library library, const Strings& addresses, const Variables& set = {}) {
        return own_roce_gid(wishes_of(library, set), table_of(addresses));
    };
    for (const Library library : {Library::nccl, Library::ucx}) {
        EXPECT_EQ(gid(library, {"fd00::1", "10.0.0.1", "10.1.0.1"}), 5);
        EXPECT_EQ(gid(library, {"169.254.0.1", "10.0.0.1"}), 3);
    }
    EXPECT_EQ(gid(Library::nccl, {"fd00::1"}), 0);
    EXPECT_EQ(gid(Library::ucx, {"fd00::1"}), 3);
    EXPECT_EQ(gid(Library::ucx, {}), 1);
    const Strings all{"10.0.0.1", "10.1.0.1", "fd00::1"};
    EXPECT_EQ(gid(Library::nccl, all, {{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}), 7);
    EXPECT_EQ(gid(Library::nccl, all, {{"NCCL_IB_ADDR_RANGE", "10.1.0.0/16"}}), 5);
    EXPECT_EQ(gid(Library::nccl, all, {{"NCCL_IB_ADDR_RANGE", "fd00::/8"}}), 3);
    EXPECT_EQ(gid(Library::nccl, all, {{"NCCL_IB_ROCE_VERSION_NUM", "1"}}), 2);
    EXPECT_EQ(gid(Library::ucx, all, {{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}), 3);
}

// UCX 1.22: ib_iface.c, uct_ib_iface_init_pkey; ib_device.c, uct_ib_device_query_roce_tclass.
TEST(Libraries, EachTakesItsOwnKeyAndTrafficClass) {
    const std::array keys{0x7fff, 0, 0x8012, 0x34};
    const auto key = [&](Library library, const Variables& set = {}) {
        return own_key_index(wishes_of(library, set), false, 4,
                             [&](int index) { return keys.at(static_cast<std::size_t>(index)); });
    };
    EXPECT_EQ(key(Library::nccl), 0);
    EXPECT_EQ(key(Library::nccl, {{"NCCL_IB_PKEY", "1"}}), -1);
    EXPECT_EQ(key(Library::ucx), 2);
    EXPECT_EQ(key(Library::ucx, {{"UCX_IB_PKEY", "0x34"}}), 3);

    const AddressWishes ucx = wishes_of(Library::ucx, Variables{{"NCCL_IB_TC", "8"}});
    EXPECT_EQ(traffic_class_of(ucx, true, ""), 106);
    EXPECT_EQ(traffic_class_of(ucx, true, "Global tclass=96\n"), 96);
    EXPECT_EQ(traffic_class_of(ucx, false, ""), 0);
    EXPECT_EQ(traffic_class_of(wishes_of(Library::nccl, Variables()), true, ""), 0);
    const Variables zero{{"UCX_IB_TRAFFIC_CLASS", "0"}};
    EXPECT_EQ(traffic_class_of(wishes_of(Library::ucx, zero), true, ""), 0);
}

TEST(Libraries, AreShownByAVariableOrAGpu) {
    EXPECT_THAT(libraries_shown(Variables(), false), IsEmpty());
    EXPECT_THAT(libraries_shown(Variables(), true), ElementsAre(Library::nccl));
    EXPECT_THAT(libraries_shown(Variables{{"NCCL_IB_DISABLE", "1"}, {"UCX_TLS", "rc"}}, true),
                ElementsAre(Library::ucx));
}

class RoceNode : public Command {
public:
    static std::string folder(int number) {
        return "sys/class/infiniband/mlx5_" + std::to_string(number) + "/ports/1/";
    }

    // mlx5_N, by default on ethN.
    void add_roce(int number, const Strings& addresses, std::string interface = "") const {
        if (interface.empty()) interface = "eth" + std::to_string(number);
        tree.add_port("mlx5_" + std::to_string(number), 1, "4: ACTIVE", "Ethernet");
        for (const RoceGid& gid : table_of(addresses)) {
            const auto write = [&](const char* kind, const std::string& text) {
                tree.write(folder(number) + kind + std::to_string(gid.index), text + "\n");
            };
            write("gids/", gid.address);
            write("gid_attrs/types/", gid.v2 ? "RoCE v2" : "IB/RoCE v1");
            write("gid_attrs/ndevs/", interface);
        }
    }

    void add_rails(int count) const {
        for (int n = 0; n < count; ++n) add_roce(n, {"10." + std::to_string(n) + ".0.1"});
    }

    void cut(int number, const std::string& outages = "1") const {
        tree.write(folder(number) + "state", "1: DOWN\n");
        tree.write(folder(number) + "counters/link_downed", outages);
    }

    // Each is "INTERFACE DESTINATION GATEWAY MASK", in the kernel's hexadecimal.
    void set_routes(const Strings& routes) const {
        std::string text = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n";
        for (const std::string& route : routes) {
            const Strings parts = split(route, ' ');
            text += join({parts[0], parts[1], parts[2], "0001\t0\t0\t0", parts[3], "0\n"}, "\t");
        }
        tree.write("proc/net/route", text);
    }

    std::string suggestion() const {
        const std::string line =
            shell("ib-preflight config --suggest --sysroot " + tree.path()).out;
        return std::string(trim(line.substr(line.find("min_ports"))));
    }

    json first(const std::string& key) const { return report()["findings"].at(0)[key]; }
};

TEST_F(RoceNode, ASuggestionLeavesOutTheFrontEnd) {
    add_rails(3);
    tree.write(folder(2) + "rate", "25 Gb/sec");
    EXPECT_THAT(suggestion(), StartsWith("min_ports=3"));
    const std::string rails = "min_ports=2 ports=mlx5_0:1,mlx5_1:1 min_rate=400";
    set_routes({"eth2 00000000 FE00020A 00000000", "eth0 00000000 FE00000A 00000000"});
    EXPECT_EQ(suggestion(), rails);
    EXPECT_EQ(codes("--min-ports=3"), "");  // as an earlier release suggested

    set_routes({});
    tree.write("proc/sys/kernel/hostname", "n1.example\n");
    tree.write("etc/hosts", "10.0.0.1 n1-rail0 gn1 n10 # n1\n10.2.0.1\tn1");
    EXPECT_EQ(suggestion(), rails);

    tree.write("etc/hosts", "");
    const auto default_by = [](const std::string& interface) {
        return "0 00 0 00 fe80 00000400 1 0 00000003 " + interface + "\n";
    };
    tree.write("proc/net/ipv6_route", default_by("eth2") + default_by("lo"));
    EXPECT_EQ(suggestion(), rails);
    tree.write("proc/net/ipv6_route", default_by("eth2") + default_by("eth1"));
    EXPECT_THAT(suggestion(), StartsWith("min_ports=3"));
}

TEST_F(RoceNode, RoutesAreReadOnlyBesideSeveralRocePorts) {
    const auto were_read = [&] {
        return check("capture").out.find("default_interface") != std::string::npos;
    };
    set_routes({"eth0 00000000 FE00000A 00000000"});
    add_rails(1);
    EXPECT_FALSE(were_read());
    add_rails(2);
    EXPECT_TRUE(were_read());
    tree.add_port("mlx5_2", 1);
    tree.add_port("mlx5_3", 1);
    EXPECT_FALSE(were_read());
}

TEST_F(RoceNode, AnUncabledInfiniBandPortLeavesTheRailsInCharge) {
    add_rails(4);
    tree.add_port("mlx5_8", 1);
    cut(8, "0");
    EXPECT_EQ(check().status, 0);
    EXPECT_EQ(check("--min-ports=4").status, 0);
    EXPECT_EQ(check("--min-ports=1").status, 1);
    cut(8, "1");
    EXPECT_EQ(check().status, 1);
}

TEST_F(RoceNode, FewOrSlowNicsHideNoDeadFabric) {
    add_rails(2);
    tree.add_port("mlx5_8", 1);
    cut(8, "0");
    ASSERT_EQ(check().status, 0);
    set_routes({"eth1 00000000 FE00010A 00000000"});
    EXPECT_EQ(check().status, 1);
    set_routes({});
    for (const int n : {0, 1}) tree.write(folder(n) + "rate", "25 Gb/sec");
    EXPECT_EQ(check().status, 1);
    add_rails(3);
    tree.add_port("mlx5_9", 1, "1: DOWN");
    EXPECT_EQ(check().status, 1);
}

TEST_F(RoceNode, InfiniBandForStorageHidesNoDeadRail) {
    add_rails(4);
    tree.add_port("mlx5_8", 1);
    EXPECT_EQ(check().status, 0);
    EXPECT_EQ(check("--min-ports=4").status, 0);
    tree.write("etc/nccl.conf", "NCCL_IB_HCA=x\n");
    EXPECT_EQ(first("command"), "export NCCL_IB_HCA='=mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1'");
    tree.write("etc/nccl.conf", "");
    cut(2);
    EXPECT_EQ(check().status, 1);
    EXPECT_EQ(first("subject"), "mlx5_2:1");
    EXPECT_EQ(check("--min-ports=4").status, 1);
    EXPECT_EQ(check("--min-ports=1").status, 0);
}

TEST(OnboardCards, ThatLibibverbsPassesOverFailNoNode) {
    const auto judged = [](Step step, std::int64_t rate, const std::string& front_end = "",
                           const std::string& settings = "") {
        Facts facts =
            node_with({failed_adapter("a", step, EIO, "Ethernet"), good_adapter("b", "Ethernet")});
        for (Adapter& adapter : facts.survey->adapters) {
            adapter.ports[0].gids = {{3, "10.0.0.1", true, adapter.name}};
        }
        facts.survey->adapters[0].ports[0].rate = rate;
        facts.survey->network.default_interface = front_end;
        return shown(judge(facts, configured(settings), true).findings);
    };
    EXPECT_EQ(judged(Step::provider, 10'000), "note:provider-missing");
    EXPECT_EQ(judged(Step::open, 10'000), "note:open-failed");
    EXPECT_EQ(judged(Step::provider, 100'000, "a"), "note:provider-missing");
    EXPECT_EQ(judged(Step::provider, 100'000), "provider-missing");
    EXPECT_EQ(judged(Step::provider, 50'000), "provider-missing");
    EXPECT_EQ(judged(Step::provider, 10'000, "b"), "provider-missing");
    EXPECT_EQ(judged(Step::provider, 10'000, "", "min_ports=2"), "provider-missing");
    EXPECT_EQ(judged(Step::provider, 10'000, "", "ports=a"), "provider-missing");
    EXPECT_EQ(judged(Step::open, 100'000, "a"), "open-failed");
    EXPECT_EQ(judged(Step::qp, 10'000), "qp-failed");
}

TEST_F(RoceNode, TwoPortsInOneSubnetMustNotAnswerForEachOther) {
    add_roce(0, {"10.0.0.1"});
    add_roce(1, {"10.0.0.2"}, "eth1.5");
    set_routes({"eth0 0000000A 00000000 00FFFFFF", "eth1.5 0000000A 00000000 00FFFFFF"});
    EXPECT_EQ(codes(), "");  // while the settings cannot be read
    const auto set = [&](const std::string& key, const std::string& value) {
        tree.write("proc/sys/net/ipv4/conf/" + key, value + "\n");
    };
    for (const std::string interface : {"all", "eth0", "eth1.5"}) {
        for (const char* key : {"/arp_ignore", "/arp_announce"}) set(interface + key, "0");
    }
    ASSERT_EQ(codes(), "roce-shared-subnet");
    EXPECT_EQ(first("subject"), "mlx5_0:1,mlx5_1:1");
    EXPECT_THAT(first("command"), HasSubstr("net/ipv4/conf/eth1.5/arp_ignore=1"));
    EXPECT_THAT(first("command"), HasSubstr("ip rule add from 10.0.0.2 table 4792"));
    set("eth0/arp_ignore", "1");
    EXPECT_EQ(codes(), "roce-shared-subnet");
    set("all/arp_ignore", "2");
    EXPECT_EQ(codes(), "");

    // As with a subnet for each port behind one gateway, or a second NIC that has no RDMA.
    set("all/arp_ignore", "0");
    set_routes({"eth0 0000000A FE00000A 00FFFFFF", "eth1.5 0000000A FE00000A 00FFFFFF"});
    EXPECT_EQ(codes(), "");
    set("eth9/arp_ignore", "0");
    set_routes({"eth1.5 0000000A 00000000 00FFFFFF", "eth9 0000000A 00000000 00FFFFFF"});
    EXPECT_EQ(codes(), "");
}

TEST(SharedSubnets, NeedSourceRoutesOnlyWhereArpDependsOnThem) {
    const auto warns = [](int ignore, int announce, int filter, int rp_filter, bool routed) {
        Facts facts = node_with({good_adapter("a", "Ethernet"), good_adapter("b", "Ethernet")});
        for (Adapter& adapter : facts.survey->adapters) {
            adapter.ports[0].gids = {{3, "10.0.0.1", true, adapter.name}};
            facts.survey->network.shared.push_back({adapter.name, "10.0.0.0/24", ignore, announce,
                                                    filter, rp_filter,
                                                    !routed && adapter.name == "b"});
        }
        return has(judge(facts, configured(""), true).findings, Code::roce_shared_subnet);
    };
    EXPECT_TRUE(warns(0, 2, 0, 0, true));
    EXPECT_FALSE(warns(1, 0, 0, 1, true));
    EXPECT_FALSE(warns(0, 0, 1, 0, true));
    EXPECT_FALSE(warns(1, 2, 0, 2, false));
    EXPECT_TRUE(warns(1, 2, 0, 1, false));
    EXPECT_TRUE(warns(1, 2, 1, 0, false));
    EXPECT_TRUE(warns(1, 0, 0, 0, false));
}

TEST_F(RoceNode, ABondHasTheRateOfItsWorkingMembers) {
    add_roce(0, {"10.0.0.1"}, "bond0");
    tree.write(folder(0) + "rate", "40 Gb/sec");
    tree.write("sys/class/net/bond0/bonding/slaves", "eth0 eth1\n");
    const auto set = [&](const std::string& file, const std::string& value) {
        tree.write("sys/class/net/" + file, value + "\n");
    };
    for (const std::string member : {"eth0", "eth1"}) {
        set(member + "/speed", "200000");
        set(member + "/bonding_slave/state", "active");
    }
    EXPECT_EQ(codes("--min-rate=400"), "");
    set("eth1/bonding_slave/state", "backup");
    EXPECT_EQ(codes("--min-rate=200"), "");
    EXPECT_EQ(codes("--min-rate=400"), "rate-low");

    set("eth1/bonding_slave/state", "active");
    set("eth1/operstate", "down");
    EXPECT_EQ(codes("--min-rate=400"), "rate-low bond-degraded");
    EXPECT_EQ(first("command"), "ip link set dev eth1 up");

    set("eth1/operstate", "up");
    tree.prepare("sys/class/net/eth1/device/infiniband/mlx5_1/");
    EXPECT_THAT(suggestion(), HasSubstr("min_rate=40"));
    EXPECT_EQ(codes("--min-rate=200"), "rate-low");
}

TEST_F(RoceNode, TheStateOfARepresentorIsNotRead) {
    add_rails(1);
    // Reading a value that is longer than a page would end the probe of the adapter.
    tree.write(devices + "mlx5_0/ports/2/state", std::string(5000, 'x'));
    tree.write(devices + "mlx5_0/ports/2/link_layer", "Ethernet\n");
    EXPECT_EQ(codes(), "");
}

TEST_F(RoceNode, CheckSaysWhereALibrarysOwnGidIsNotRouted) {
    add_roce(0, {"fd00::1"});
    ASSERT_EQ(codes(), "env-bad-gid env-bad-gid");
    EXPECT_EQ(first("command"), "export NCCL_IB_ADDR_FAMILY=AF_INET6");
    EXPECT_EQ(report()["findings"][1]["command"], "export UCX_IB_GID_INDEX=3");
    add_roce(1, {"10.1.0.1"});
    EXPECT_EQ(first("command"), "export NCCL_IB_GID_INDEX=3");
    set_routes({"eth1 00000000 FE00010A 00000000"});
    EXPECT_EQ(first("command"), "export NCCL_IB_ADDR_FAMILY=AF_INET6");
    for (const char* mended : {"NCCL_IB_ADDR_FAMILY=AF_INET6", "NCCL_IB_GID_INDEX=3"}) {
        tree.write("etc/nccl.conf", mended);
        EXPECT_EQ(codes(), "") << mended;
    }

    tree.write("etc/nccl.conf", "");
    add_roce(0, {"169.254.0.1", "10.0.0.1"});
    ASSERT_EQ(codes(), "env-bad-gid env-bad-gid");
    EXPECT_EQ(report()["findings"][1]["command"], "export UCX_IB_GID_INDEX=5");
    set_routes({});
    EXPECT_THAT(first("remedy"), HasSubstr("none in 169.254"));
}

TEST_F(RoceNode, AnAddressIsFoundPastTheHoleThatAnotherLeft) {
    add_roce(0, {"10.0.0.1", "::", "10.1.0.1"});
    tree.write("etc/nccl.conf", "NCCL_IB_ADDR_RANGE=10.1.0.0/16\n");
    EXPECT_EQ(codes(), "");
    tree.write("etc/nccl.conf", "NCCL_IB_ADDR_RANGE=10.2.0.0/16\n");
    EXPECT_EQ(codes(), "env-bad-gid");
}

TEST_F(Command, CheckSaysThatNcclWouldTakeALimitedKey) {
    tree.add_port("mlx5_0", 1);
    tree.write(devices + "mlx5_0/ports/1/pkeys/0", "0x7fff\n");
    tree.write(devices + "mlx5_0/ports/1/pkeys/1", "0x0000\n");
    EXPECT_EQ(codes(), "");
    tree.write(devices + "mlx5_0/ports/1/pkeys/2", "0x8012\n");
    ASSERT_EQ(codes(), "env-bad-pkey");
    EXPECT_EQ(report()["findings"][0]["command"], "export NCCL_IB_PKEY=2");
    tree.write("etc/ucx/ucx.conf", "UCX_TLS=rc\n");
    EXPECT_EQ(codes(), "");
}

TEST(LinkErrors, AreNotTheReplaysOfOmniPath) {
    const auto judged = [](const std::string& driver, const std::string& counter) {
        Adapter adapter = good_adapter("a");
        adapter.hardware.driver = driver;
        adapter.readings = {{1, "", {}, false, {{counter, 500, 0, 60}}}};
        return shown(judge(node_with({adapter}), configured(""), true).findings);
    };
    EXPECT_EQ(judged("hfi1", "local_link_integrity_errors"), "");
    EXPECT_EQ(judged("hfi1", "link_error_recovery"), "link-errors");
    EXPECT_EQ(judged("mlx5_core", "local_link_integrity_errors"), "link-errors");
}

}  // namespace ibp::network_test
