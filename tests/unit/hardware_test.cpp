// What the probe makes of each kind of hardware, and of files that it cannot read.

#include "command.h"
#include "os/files.h"
#include "probe/sysfs/host.h"

namespace ibp::hardware_test {

TEST_F(Command, RaisesNoAlarmForUnusualButHealthyDevices) {
    tree.add_port("rocep1s0f0", 1, "4: ACTIVE", "Ethernet");
    const std::string roce = devices + "rocep1s0f0/ports/1/";
    tree.write(roce + "lid", "0x0\n");
    tree.write(roce + "gids/0", "fe80:0000:0000:0000:0002:c9ff:fe00:0001\n");
    tree.write(roce + "gids/1", "0000:0000:0000:0000:0000:0000:0000:0000\n");
    EXPECT_EQ(codes(), "roce-no-address");
    tree.write(roce + "gids/2", "0000:0000:0000:0000:0000:ffff:c000:0201\n");
    ASSERT_EQ(unlink(tree.prepare(roce + "rate").c_str()), 0);
    tree.add_port("cxgb4_0", 1, "4: ACTIVE", "Ethernet");
    tree.write(devices + "cxgb4_0/node_type", "4: RNIC\n");
    tree.write(devices + "cxgb4_0/ports/1/gids/0", "0000:0000:0000:0000:0000:0000:0000:0000\n");
    tree.add_port("usnic_0", 1, "1: DOWN");
    tree.write(devices + "usnic_0/node_type", "6: usNIC UDP\n");
    tree.add_port("smi0", 1, "2: INIT");
    EXPECT_EQ(codes("--min-ports=2 --min-rate=400"), "");

    tree.add_port("rdmap0s6", 1, "4: ACTIVE", "Unknown");
    EXPECT_EQ(codes(), "mixed-link-layers");
    EXPECT_EQ(codes("--ignore-devices='roce*,CXGB4_?'"), "");
}

TEST_F(Command, FindsACardWithoutItsDriver) {
    add_card("0000:01:00.0", "0x020700", "vfio-pci");
    add_card("0000:01:00.1", "0x020700", "");
    tree.link("sys/bus/pci/devices/0000:01:00.1/physfn", ".");
    add_card("0000:02:00.0", "0x060400", "");
    EXPECT_EQ(codes(), "no-adapter");
    add_card("0000:82:00.0", "0x020700", "mlx5_core");
    ASSERT_EQ(codes(), "driver-missing");
    EXPECT_EQ(report()["findings"][0]["command"], "modprobe mlx5_ib");
    EXPECT_EQ(codes("--ignore-devices=0000:82:*"), "no-adapter");
    tree.write("sys/bus/pci/devices/0000:82:00.0/mlx4_port1", "auto (eth)\n");
    tree.add_port("irdma0", 1, "4: ACTIVE", "Ethernet");
    EXPECT_EQ(codes(), "");
}

TEST_F(Command, ReadsThePcieLink) {
    tree.add_port("mlx5_0", 1);
    tree.write(devices + "mlx5_0/device/current_link_speed", "32.0 GT/s PCIe\n");
    tree.write(devices + "mlx5_0/device/current_link_width", "16\n");
    EXPECT_EQ(codes(), "");
    tree.write(devices + "mlx5_0/device/current_link_width", "8\n");
    EXPECT_EQ(report()["findings"][0]["message"],
              "mlx5_0:1 runs at 400 Gb/s, but its PCIe link (32 GT/s x8) carries 252");
}

// A folder in a file's place cannot be read, even by root.
void make_unreadable(const TempFolder& tree, const std::string& name) {
    unlink(tree.prepare(name).c_str());
    tree.prepare(name + "/");
}

void add_port_without_gids(const TempFolder& tree, const std::string& device, int number) {
    tree.add_port(device, number, "4: ACTIVE", "Ethernet");
    const std::string gid =
        "sys/class/infiniband/" + device + "/ports/" + std::to_string(number) + "/gids/0";
    ASSERT_EQ(unlink(tree.prepare(gid).c_str()), 0);
}

TEST_F(Command, AnUnreadableLinkLayerDecidesNothing) {
    tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
    tree.add_port("mlx5_1", 1, "1: DOWN", "Ethernet");
    tree.write(devices + "mlx5_1/ports/1/lid", "0xffff\n");
    make_unreadable(tree, devices + "mlx5_1/ports/1/link_layer");
    EXPECT_EQ(check().status, 0);

    // It does not hide a dead fabric, unless its LID shows it to be part of that.
    tree.add_port("mlx5_0", 1, "1: DOWN");
    tree.write(devices + "mlx5_1/ports/1/state", "4: ACTIVE\n");
    tree.write(devices + "mlx5_1/ports/1/lid", "0x0\n");
    EXPECT_EQ(check().status, 1);
    tree.write(devices + "mlx5_1/ports/1/lid", "0x11\n");
    EXPECT_EQ(check().status, 0);

    tree.add_port("mlx5_0", 1);
    make_unreadable(tree, devices + "mlx5_1/ports/1/lid");
    EXPECT_EQ(codes("--min-ports=2"), "");
}

TEST_F(Command, AnUnreadableGidIsNoMissingAddress) {
    tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
    make_unreadable(tree, devices + "mlx5_0/ports/1/gids/0");
    EXPECT_EQ(codes(), "");
}

TEST_F(Command, AFolderThatCannotBeListedIsNotEmpty) {
    tree.add_port("mlx5_0", 1);
    // Root is held to a folder's mode only without these capabilities.
    const std::string bound =
        geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search " : "";
    for (const std::string& folder : {devices, devices + "mlx5_0/ports"}) {
        const std::string path = tree.path() + "/" + folder;
        const Outcome outcome = shell("chmod 0 " + path + "; " + bound + "ib-preflight --sysroot " +
                                      tree.path() + "; echo $?; chmod 755 " + path);
        EXPECT_THAT(outcome.out, testing::MatchesRegex(".*UNKNOWN.*cannot list .*\n3\n")) << folder;
    }
}

TEST_F(Command, APortWithoutAGidTableIsNoPortForJobs) {
    add_port_without_gids(tree, "manae_0", 1);
    ASSERT_EQ(codes(), "no-adapter");
    EXPECT_EQ(report()["findings"][0]["cause"], "there is no GID table on manae_0:1");
    EXPECT_THAT(report()["findings"][0]["remedy"], HasSubstr("switch RoCE on"));
    EXPECT_EQ(report()["adapters"][0]["ports"][0]["usable"], false);

    tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
    EXPECT_EQ(codes(), "");
    EXPECT_EQ(codes("--min-ports=2"), "too-few-ports");
    EXPECT_EQ(codes("--ports=manae_0"), "too-few-ports");

    // Under switchdev, the representors stay ACTIVE while the uplink is down.
    tree.add_port("mlx5_0", 1, "1: DOWN", "Ethernet");
    for (int number = 2; number < 300; ++number) add_port_without_gids(tree, "mlx5_0", number);
    EXPECT_EQ(codes(), "port-down");
}

TEST_F(Command, ATreeThatWasCopiedWithoutGidsKeepsItsEthernetPorts) {
    tree.add_port("mlx5_0", 1);
    add_port_without_gids(tree, "mlx5_bond_0", 1);
    EXPECT_EQ(codes("--link-layer=ethernet"), "no-adapter");
    ASSERT_EQ(shell("rm -r " + tree.path() + "/" + devices + "mlx5_0/ports/1/gids").status, 0);
    EXPECT_EQ(check("--link-layer=ethernet").status, 0);
}

TEST_F(Command, PortsGoPast255) {
    tree.add_port("mlx5_0", 1, "1: DOWN");
    tree.add_port("mlx5_0", 256);
    EXPECT_EQ(check("--ports=mlx5_0:256").status, 0);
}

TEST_F(Command, AVirtualFunctionWithoutAGuidIsToldOfThat) {
    tree.add_port("mlx5_1", 1, "1: DOWN");
    tree.write(devices + "mlx5_1/node_guid", "0002:c903:0000:0001\n");
    EXPECT_THAT(check().out, Not(HasSubstr("GUID is zero")));
    tree.write(devices + "mlx5_1/node_guid", "0000:0000:0000:0000\n");
    EXPECT_THAT(check().out, testing::AllOf(HasSubstr("GUID is zero"), Not(HasSubstr("cable"))));
}

TEST_F(Command, AUsnicNodeIsNotSentToLookForALostCard) {
    tree.add_port("usnic_0", 1, "4: ACTIVE", "Ethernet");
    tree.write(devices + "usnic_0/node_type", "6: usNIC UDP\n");
    ASSERT_EQ(codes(), "no-adapter");
    EXPECT_EQ(report()["findings"][0]["remedy"],
              "administrator: if jobs here use usNIC, set min_ports=0 for this node");
}

TEST_F(Command, ACardWithADriverIsIgnoredByItsPciAddress) {
    tree.add_port("mlx5_0", 1);
    tree.add_port("mlx5_1", 1);
    tree.link(devices + "mlx5_1/device", "../../../bus/pci/devices/0000:3b:00.0");
    for (const char* glob : {"0000:3b:00.0", "0000:3B:*", "3b:00.0"}) {
        EXPECT_EQ(codes("--min-ports=2 --ignore-devices=" + shell_word(glob)), "too-few-ports");
    }
    EXPECT_EQ(report("--ignore-devices='*0'")["adapters"][0]["name"], "mlx5_1");
}

TEST_F(Command, NamesTheModuleOfEachMakeOfCard) {
    for (const auto& [vendor, id, pci_class, module] : {
             std::tuple("0x15b3", "0x1003", "0x028000", "mlx4_ib"),
             std::tuple("0x15b3", "0x1021", "0x020000", "mlx5_ib"),
             std::tuple("0x8086", "0x24f0", "0x020800", "hfi1"),
             std::tuple("0x434e", "0x0001", "0x020800", "hfi1"),
             std::tuple("0x1077", "0x7322", "0x0c0600", "ib_qib"),
             std::tuple("0x1d0f", "0xefa1", "0x020000", "efa"),
             std::tuple("0x14e4", "0x1750", "0x020000", "bnxt_re"),
             std::tuple("0x8086", "0x1592", "0x020000", "irdma"),
             std::tuple("0x1dd8", "0x1002", "0x020000", "ionic_rdma"),
         }) {
        add_card("0000:3b:00.0", pci_class, "", vendor, id);
        EXPECT_EQ(report("--min-ports=1")["findings"][0]["command"],
                  std::string("modprobe ") + module);
    }
    // Gigabit NICs of the same makers.
    for (const auto& [vendor, id] :
         {std::pair("0x14e4", "0x165f"), std::pair("0x8086", "0x1521")}) {
        add_card("0000:3b:00.0", "0x020000", "", vendor, id);
        EXPECT_EQ(codes("--min-ports=1"), "no-adapter") << id;
    }
}

TEST_F(Command, AnOnboardNicIsNotBlamedForAnotherMakesFault) {
    add_card("0000:01:00.0", "0x020000", "bnxt_en", "0x14e4", "0x16d7");
    EXPECT_EQ(codes("--min-ports=0"), "");
    EXPECT_EQ(codes("--ignore=no-adapter"), "");
    tree.add_port("roce0", 1, "1: DOWN", "Ethernet");
    tree.link(devices + "roce0/device/driver", "mlx5_core");
    EXPECT_EQ(codes(), "port-down");
    tree.add_port("roce0", 1, "4: ACTIVE", "Ethernet");
    EXPECT_EQ(codes("--min-ports=2"), "too-few-ports");
    tree.link(devices + "roce0/device/driver", "bnxt_en");
    EXPECT_EQ(codes("--min-ports=2"), "driver-missing");
}

TEST_F(Command, SuggestWarnsOfWhatItsLineWouldLetPass) {
    const auto suggest = [&] {
        return shell("ib-preflight config --suggest --sysroot " + tree.path());
    };
    tree.add_port("mlx5_0", 1);
    tree.add_port("mlx5_1", 1);
    tree.add_port("mlx5_bond_0", 1, "1: DOWN", "Ethernet");
    EXPECT_EQ(suggest().err, "");
    tree.add_port("mlx5_2", 1, "1: DOWN");
    tree.write(devices + "mlx5_1/ports/1/rate", "100 Gb/sec (4X EDR)\n");
    add_card("0000:82:00.0", "0x020700", "");
    const Outcome outcome = suggest();
    EXPECT_THAT(outcome.out, HasSubstr(" min_ports=2 "));
    EXPECT_THAT(outcome.err,
                testing::MatchesRegex(".*not active.*: mlx5_2:1\n.*no driver.*: 0000:82:00.0\n"
                                      ".*slower.*: mlx5_1:1\n"));
}

TEST(Cgroups, TheOneThatIsExhaustedIsFoundAboveTheJobs) {
    for (const auto& [line, top] :
         {std::pair("0::/slurm/job:1\n", "/sys/fs/cgroup"),
          std::pair("8:cpu:/\n7:rdma:/slurm/job:1\n", "/sys/fs/cgroup/rdma")}) {
        const TempFolder folder;
        const std::string slurm = std::string(top) + "/slurm";
        folder.write("proc/self/cgroup", line);
        folder.write(slurm + "/job:1/rdma.max", "mlx5_1 hca_handle=max hca_object=max \n");
        folder.write(slurm + "/rdma.max",
                     "mlx5_10 hca_handle=0 hca_object=0 \n"
                     "mlx5_1 hca_handle=2 hca_object=2000 \n");
        const auto with_usage = [&](const std::string& usage, bool wants_handle = true) {
            folder.write(slurm + "/rdma.current", "mlx5_1 " + usage + " \n");
            return find_exhausted_cgroup(Tree(folder.path()), "mlx5_1", wants_handle);
        };
        EXPECT_EQ(with_usage("hca_handle=1 hca_object=7"), "");
        EXPECT_EQ(with_usage("hca_handle=2 hca_object=7"), slurm + "/rdma.max");
        EXPECT_EQ(with_usage("hca_handle=2 hca_object=7", false), "");
        EXPECT_EQ(with_usage("hca_handle=1 hca_object=1999"), slurm + "/rdma.max");
    }
}

}  // namespace ibp::hardware_test
