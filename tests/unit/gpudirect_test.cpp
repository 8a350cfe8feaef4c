// GPU nodes, as made-up trees.

#include "command.h"
#include "os/files.h"

namespace ibp::gpudirect_test {

class GpuNode : public Command {
public:
    // A GPU and an adapter below one switch, on bare metal, with neither way to GPU memory.
    GpuNode() {
        add_function(gpu_port + "/0000:1b:00.0", "0x030200", "nvidia", "0x10de", "0x2330");
        add_adapter("mlx5_0", adapter_port + "/0000:1a:00.0");
        add_function(gpu_port, "0x060400", "pcieport", "0x1000", "0xc030");
        add_function(adapter_port, "0x060400", "pcieport", "0x1000", "0xc030");
        set_module("x86_64 Kernel Module");
        set_kernel("6.8.0-45-generic");
        tree.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu vme sse2 avx\n");
    }

    void add_function(const std::string& path, const std::string& pci_class,
                      const std::string& driver, const std::string& vendor,
                      const std::string& id) const {
        tree.prepare("sys/devices/pci0000:15/" + path + "/");
        tree.link("sys/bus/pci/devices/" + base_name(path), "../../../devices/pci0000:15/" + path);
        add_card(base_name(path), pci_class, driver, vendor, id);
    }

    void add_adapter(const std::string& name, const std::string& path,
                     const std::string& state = "4: ACTIVE") const {
        add_function(path, "0x020700", "mlx5_core", "0x15b3", "0x1021");
        tree.prepare("sys/devices/pci0000:15/" + path + "/infiniband/");
        tree.add_port(name, 1, state);
        tree.link(devices + name + "/device", "../../../devices/pci0000:15/" + path);
        tree.write(devices + name + "/hca_type", "MT4129\n");
    }

    // Four functions that wait for a subnet manager.
    void add_management_card(const std::string& lanes) const {
        for (const std::string function : {"0", "1", "2", "3"}) {
            add_adapter("mezz" + function, "0000:15:02.0/0000:05:00." + function, "2: INIT");
            tree.write(devices + "mezz" + function + "/device/max_link_width", lanes + "\n");
        }
    }

    void set_module(const std::string& words) const {
        tree.write("proc/driver/nvidia/version",
                   "NVRM version: NVIDIA UNIX " + words + "  550.1\n");
    }
    void use_dma_buf() const { set_module("Open Kernel Module for x86_64"); }
    void set_kernel(const std::string& release) const {
        tree.write("proc/sys/kernel/osrelease", release + "\n");
    }

    // Error reporting at 0x100 leads to ACS at 0x2a0.
    void set_acs(const std::string& bridge, char control, std::size_t size = 4096) const {
        std::string config(4096, '\0');
        config.replace(0x100, 4, {'\x01', '\0', '\x01', '\x2a'});
        config.replace(0x2a0, 8, {'\x0d', '\0', '\x01', '\0', '\x5f', '\0', control, '\0'});
        tree.write("sys/bus/pci/devices/" + base_name(bridge) + "/config", config.substr(0, size));
    }

    const std::string upstream = "0000:15:01.0/0000:16:00.0";
    const std::string gpu_port = upstream + "/0000:17:00.0";
    const std::string adapter_port = upstream + "/0000:17:01.0";
};

TEST_F(GpuNode, NeedsAPeerMemoryModuleOrDmaBuf) {
    ASSERT_EQ(codes(), "gpudirect-missing");
    EXPECT_EQ(check().status, 0);
    EXPECT_EQ(report()["findings"][0]["command"], "modprobe nvidia_peermem");
    EXPECT_THAT(report()["findings"][0]["cause"], HasSubstr("proprietary"));
    for (const std::string folder :
         {"module/nvidia_peermem", "module/nv_peer_mem", "kernel/mm/memory_peers/nv_mem"}) {
        tree.write("sys/" + folder + "/version", "1\n");
        EXPECT_EQ(codes(), "") << folder;
        shell("rm -r " + tree.path() + "/sys/" + folder);
    }
    use_dma_buf();
    for (const auto& [kernel, expected] :
         {std::pair("5.12.0", ""), std::pair("5.4.0-200-generic", "gpudirect-missing"),
          std::pair("4.18.0-553.el8_10.x86_64", ""), std::pair("", "")}) {
        set_kernel(kernel);
        EXPECT_EQ(codes(), expected) << kernel;
    }
}

TEST_F(GpuNode, IsSilentWhereItCannotTellOrNothingIsLost) {
    EXPECT_EQ(codes("--ignore-devices=mlx5_0 --min-ports=0"), "");
    tree.link(devices + "mlx5_0/device/driver", "efa");
    EXPECT_EQ(codes(), "");
    tree.link(devices + "mlx5_0/device/driver", "mlx5_core");
    add_card("0000:1b:00.0", "0x030000", "nvidia", "0x10de");  // for a display
    EXPECT_EQ(codes(), "");
    add_card("0000:1b:00.0", "0x030200", "vfio-pci", "0x10de");
    EXPECT_EQ(codes(), "");
    add_card("0000:1b:00.0", "0x030200", "nvidia", "0x10de");
    EXPECT_EQ(codes(), "gpudirect-missing");
    tree.write("proc/driver/nvidia/version", "");
    EXPECT_EQ(codes(), "");
}

TEST_F(GpuNode, AmdNeedsPeerMemoryOnlyOnAnOldKernel) {
    add_card("0000:1b:00.0", "0x120000", "amdgpu", "0x1002");
    EXPECT_EQ(codes(), "");
    set_kernel("5.4.0-200-generic");
    ASSERT_EQ(codes(), "gpudirect-missing");
    EXPECT_THAT(report()["findings"][0]["message"], HasSubstr("1 AMD GPU"));
    tree.write("proc/kallsyms", "0000000000000000 t ib_register_peer_memory_client\t[ib_core]\n");
    EXPECT_EQ(codes(), "");
    tree.write("proc/kallsyms", "");
    tree.write("sys/kernel/mm/memory_peers/amdkfd/version", "1.0\n");
    EXPECT_EQ(codes(), "");
}

TEST_F(GpuNode, AcsCountsWhereItRedirectsAtASharedSwitch) {
    use_dma_buf();
    for (const auto& [control, expected] :
         {std::pair('\0', ""), std::pair('\x01', ""), std::pair('\x5d', ""),
          std::pair('\x08', "acs-enabled"), std::pair('\x1d', "acs-enabled")}) {
        set_acs(adapter_port, control);
        EXPECT_EQ(codes(), expected) << int{control};
    }
    set_acs(gpu_port, '\x1d');
    EXPECT_EQ(report()["findings"][0]["command"],
              "setpci -s 0000:17:01.0 ECAP_ACS+0x6.w=0000\n"
              "setpci -s 0000:17:00.0 ECAP_ACS+0x6.w=0000");
    EXPECT_EQ(
        shell("ib-preflight capture --sysroot " + tree.path() + " | ib-preflight --from -").out,
        check().out);

    // Below another root port, the traffic goes through the CPU in any case.
    add_function("0000:15:03.0/0000:1b:00.0", "0x030200", "nvidia", "0x10de", "0x2330");
    EXPECT_EQ(codes(), "");
}

TEST_F(GpuNode, AcsIsLeftAloneWhereItHasToBeOnOrCannotBeRead) {
    use_dma_buf();
    set_acs(gpu_port, '\x1d');
    const std::string grace = "processor\t: 0\nFeatures\t: fp asimd sve2\n";
    for (const std::string& cpuinfo : Strings{"flags\t\t: fpu hypervisor avx\n", grace, ""}) {
        tree.write("proc/cpuinfo", cpuinfo);
        EXPECT_EQ(codes(), "") << cpuinfo;
    }
    tree.write("proc/cpuinfo", "flags\t\t: fpu\n");
    EXPECT_EQ(codes(), "acs-enabled");
    tree.write(devices + "mlx5_0/device/device", "0x1023\n");  // ConnectX-8
    EXPECT_EQ(codes(), "");
    tree.write(devices + "mlx5_0/device/device", "0x1021\n");

    set_acs(gpu_port, '\x1d', 64);  // as a user reads it
    EXPECT_EQ(codes(), "");
    const std::string config = "sys/bus/pci/devices/0000:17:00.0/config";
    tree.write(config, std::string(4096, '\xff'));  // a bridge that has gone, whose list loops
    EXPECT_EQ(codes(), "");
}

TEST_F(GpuNode, NvswitchPortsAreKnownWithoutRootByTheirBoardOrTheirShape) {
    use_dma_buf();
    add_management_card("16");
    EXPECT_EQ(codes("--min-ports=2"), "no-subnet-manager");
    add_management_card("2");
    EXPECT_EQ(codes(), "");
    EXPECT_THAT(report("--min-ports=2")["findings"][0]["cause"],
                HasSubstr("management ports do not count: mezz0, mezz1, mezz2, mezz3"));
    add_management_card("16");
    for (const std::string function : {"0", "1", "2", "3"}) {
        tree.write(devices + "mezz" + function + "/board_id",
                   function < "2" ? "MT_0000001121\n" : "NVD0000000079\n");
    }
    EXPECT_EQ(codes(), "");
}

TEST_F(GpuNode, OneMarkInTheVpdSkipsTheWholeCardButNotAPortThatTheSiteNames) {
    use_dma_buf();
    add_management_card("4");
    EXPECT_EQ(report()["adapters"].size(), 5U);
    tree.write(devices + "mezz2/device/vpd", std::string("\x82\x10\0", 3) + "VA:SMDL=SW_MNG");
    EXPECT_EQ(report()["adapters"].size(), 1U);
    tree.add_port("mezz1", 1);
    EXPECT_EQ(check("--ports=mlx5_0,mezz1:1 --min-ports=2").status, 0);
}

}  // namespace ibp::gpudirect_test
