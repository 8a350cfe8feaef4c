// What a report says of the cards and of itself.

#include "command.h"
#include "probe/probe.h"

namespace ibp::identity_test {

class Identity : public Command {
public:
    void add_connectx(const std::string& name, const std::string& address,
                      const std::string& state) const {
        tree.add_port(name, 1, state);
        add_card(address, "0x020700", "mlx5_core");
        tree.prepare("sys/bus/pci/devices/" + address + "/infiniband/");
        tree.link(devices + name + "/device", "/sys/bus/pci/devices/" + address);
        tree.write(devices + name + "/hca_type", "MT4129\n");
        tree.write(devices + name + "/board_id", "MT_0000000838\n");
        tree.write(devices + name + "/fw_ver", "28.39.1002\n");
        tree.write(devices + name + "/node_guid", "a088:c203:0012:340" + name.substr(5) + "\n");
    }
    void add_slot(const std::string& name, const std::string& address) const {
        tree.write("sys/bus/pci/slots/" + name + "/address", address + "\n");
    }
};

TEST_F(Identity, OnlyACardWithAFindingIsDescribed) {
    add_connectx("mlx5_0", "0000:18:00.0", "4: ACTIVE");
    add_connectx("mlx5_2", "0000:40:00.0", "4: ACTIVE");
    for (const char* name : {"mlx5_0", "mlx5_2"}) {
        tree.write(devices + name + "/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:0:1\n");
    }
    ASSERT_EQ(codes(), "default-gid-prefix");
    EXPECT_THAT(check().out, Not(HasSubstr("GUID")));

    add_connectx("mlx5_1", "0000:9a:00.1", "1: DOWN");
    add_slot("4", "0000:9a:00");
    EXPECT_THAT(
        check("--min-ports=3").out,
        testing::EndsWith("\nCards with a finding:\n"
                          "  mlx5_1: model MT4129, board MT_0000000838, PCI 0000:9a:00.1, slot 4,\n"
                          "    GUID a088:c203:0012:3401, firmware 28.39.1002\n"));
    const json adapter = report()["adapters"][1];
    EXPECT_EQ(join({adapter["model"], adapter["board_id"], adapter["pci_address"], adapter["slot"],
                    adapter["guid"], adapter["firmware"]},
                   " "),
              "MT4129 MT_0000000838 0000:9a:00.1 4 a088:c203:0012:3401 28.39.1002");
}

TEST_F(Identity, SlotsAreReadOnlyOnRequest) {
    add_connectx("mlx5_0", "0000:9a:00.0", "4: ACTIVE");
    add_slot("4", "0000:9a:00");
    for (const bool slots : {false, true}) {
        const Facts facts = gather(Plan(), std::nullopt, {tree.path(), false, false, slots},
                                   Deadline(Milliseconds(60'000)));
        EXPECT_EQ(facts.survey.value().adapters.at(0).slot, slots ? "4" : "");
    }
}

TEST_F(Identity, WhatIsNotKnownIsNull) {
    add_connectx("mlx5_0", "0000:18:00.0", "4: ACTIVE");
    tree.write(devices + "mlx5_0/node_guid", "0000:0000:0000:0000\n");
    add_slot("0-2", "0000:18:00");
    add_slot("1", "0000:18:01");
    add_slot("2", "");
    tree.add_port("rxe0", 1, "4: ACTIVE", "Ethernet");
    const json adapters = report()["adapters"];
    for (const json& adapter : adapters) {
        EXPECT_EQ(adapter.at("guid"), nullptr);
        EXPECT_EQ(adapter.at("slot"), nullptr);
        EXPECT_EQ(adapter["ports"][0].at("mtu"), nullptr);
    }
    EXPECT_EQ(adapters.size(), 2U);
}

TEST_F(Identity, ARocePortHasItsInterfacesMtu) {
    tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
    tree.write(devices + "mlx5_0/ports/1/gid_attrs/ndevs/0", "eth4\n");
    tree.write("sys/class/net/eth4/mtu", "9000\n");
    EXPECT_EQ(report()["adapters"][0]["ports"][0]["mtu"], 9000);
}

TEST_F(Identity, AReportSaysWhenAndHowDeeplyWhichReleaseLooked) {
    const auto now = [] { return std::string(trim(shell("date -u +%FT%TZ").out)); };
    const std::string before = now();
    const json live = json::parse(shell("TZ=UTC-9 ib-preflight --probe=full --format=json").out);
    EXPECT_GE(live["time"], before);
    EXPECT_LE(live["time"], now());
    EXPECT_EQ(live["probe"], "full");
    EXPECT_THAT(shell("ib-preflight --version").out,
                StartsWith("ib-preflight " + live["version"].get<std::string>()));
    EXPECT_THAT(shell("ib-preflight --probe=full").out, testing::ContainsRegex("\nProbe +full\n"));

    // Neither a tree nor a capture can be probed afterwards.
    tree.add_port("mlx5_0", 1);
    EXPECT_EQ(report("--probe=full")["probe"], "none");
    EXPECT_EQ(report().at("time"), nullptr);
    const std::string capture = tree.write(
        "capture", R"({"capture":1,"facts":{"probe":"quick","time":86400,"survey":{}}})");
    const json replayed =
        json::parse(shell("ib-preflight --probe=full --format=json --from " + capture).out);
    EXPECT_EQ(replayed["probe"], "quick");
    EXPECT_EQ(replayed["time"], "1970-01-02T00:00:00Z");
}

}  // namespace ibp::identity_test
