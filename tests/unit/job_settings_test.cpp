// The rules for a job's own settings. NCCL needs a GPU, so each of its rules names the lines of
// NCCL's source that it follows, in release 2.27.7 unless another is given. The other libraries'
// rules are also held against the real ones, in tests/lab/settings.bats.

#include <cerrno>

#include "model/variables.h"
#include "probe/sysfs/host.h"
#include "support.h"

namespace ibp::job_settings_test {

using Kind = GidEntry::Kind;

constexpr const char* off = "env-disables-rdma";
constexpr const char* no_device = "env-no-such-device";
constexpr const char* no_interface = "env-no-such-interface";
constexpr const char* bad_gid = "env-bad-gid";
constexpr const char* bad_key = "env-bad-pkey";

Facts with_interfaces(Facts facts) {
    facts.survey->job.addresses = {{"lo", "", true},           {"eth0", "", true},
                                   {"eth1", "", false},        {"lo", "127.0.0.1", true},
                                   {"eth0", "10.1.0.7", true}, {"lo", "::1", true}};
    return facts;
}

Facts infiniband_node() {
    return with_interfaces(
        node_with({good_adapter("mlx5_0"), good_adapter("mlx5_1"), good_adapter("mlx5_10"),
                   down_adapter("mlx5_2"), failed_adapter("mlx5_3", Step::node, ENOENT)}));
}

// The usual table: v1 and v2 for the link-local address, and then for the IP address.
void add_roce(Facts& facts, const std::string& name, int address_gid = 3) {
    Port& port = facts.survey->adapters.emplace_back(good_adapter(name, "Ethernet")).ports[0];
    port.address_gid = address_gid;
    port.address_is_v2 = address_gid >= 0;
    port.lacks_address = address_gid < 0;
    if (address_gid >= 0) {
        port.gids = {{address_gid - 1, "10.1.0.7"}, {address_gid, "10.1.0.7", true}};
    }
    PortTables tables{name + ":1", {{0, Kind::link_local}, {1, Kind::link_local}}, {0xffff}};
    for (int index = 2; index < 8; ++index) {
        const Kind other = index == address_gid - 1 ? Kind::roce_v1 : Kind::empty;
        tables.gids.push_back({index, index == address_gid ? Kind::routable : other});
    }
    facts.survey->job.tables.push_back(tables);
}

Facts roce_node(int address_gid = 3, const std::string& name = "mlx5_0") {
    Facts facts = with_interfaces(node_with({}));
    add_roce(facts, name, address_gid);
    return facts;
}

Facts efa_node() { return with_interfaces(node_with({good_adapter("rdmap0s6", "Unknown")})); }

// `assignments` has a "|" between them.
Findings about_the_job(Facts facts, const std::string& assignments,
                       const std::string& settings = "") {
    for (const std::string& text : nonempty_pieces(assignments, '|')) {
        facts.environment[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
    }
    Findings found;
    for (const Finding& finding : judge(facts, configured(settings), true).findings) {
        if (starts_with(name_of(finding.code), "env-")) found.push_back(finding);
    }
    return found;
}

void expect_silence(const Facts& facts, const Strings& cases, const std::string& settings = "") {
    for (const std::string& assignments : cases) {
        EXPECT_EQ(shown(about_the_job(facts, assignments, settings)), "") << assignments;
    }
}

struct Warning {
    std::string assignments;
    std::string code;
    std::string says;
    std::string command;
};

// Also follows the advice, after which nothing must be left to say.
void expect_warnings(const Facts& facts, const std::vector<Warning>& cases) {
    for (const Warning& expected : cases) {
        SCOPED_TRACE(expected.assignments);
        const Findings found = about_the_job(facts, expected.assignments);
        EXPECT_EQ(shown(found), expected.code);
        if (found.empty()) continue;
        EXPECT_EQ(found[0].subject.kind, Subject::variable);
        EXPECT_THAT(found[0].message, HasSubstr(expected.says));
        EXPECT_THAT(found[0].remedy.commands, ElementsAre(expected.command));

        Strings mended;
        for (const std::string& text : nonempty_pieces(expected.assignments, '|')) {
            if (!starts_with(text, found[0].subject.text() + "=")) mended.push_back(text);
        }
        if (starts_with(expected.command, "export ")) {
            mended.push_back(join(split(expected.command.substr(7), '\''), ""));
        }
        expect_silence(facts, {join(mended, "|")});
    }
}

constexpr const char* all_three = "export NCCL_IB_HCA='=mlx5_0:1,mlx5_1:1,mlx5_10:1'";
constexpr const char* the_first = "export NCCL_IB_HCA='=mlx5_0:1'";

// src/transport/net_ib.cc:611, and src/misc/param.cc:82 for the number.
TEST(Nccl, IbDisableIsAnInteger) {
    for (const std::string value : {"1", "-1", "0x1", " 2", "1 # for now"}) {
        expect_warnings(infiniband_node(),
                        {{"NCCL_IB_DISABLE=" + value, off, "RDMA off", "unset NCCL_IB_DISABLE"}});
    }
    expect_silence(infiniband_node(), {"NCCL_IB_DISABLE=0", "NCCL_IB_DISABLE=true",
                                       "NCCL_IB_DISABLE=\"1\"", "NCCL_IB_DISABLE="});
    EXPECT_EQ(
        shown(about_the_job(roce_node(), "NCCL_IB_DISABLE=1|NCCL_IB_HCA=x|NCCL_IB_GID_INDEX=7")),
        off);
}

// src/plugin/net.cc:215 and 247 (plugins come first), 265-278 (a named network or none).
TEST(Nccl, APluginMakesItsOwnVariablesIrrelevant) {
    expect_warnings(infiniband_node(), {{"NCCL_NET=sOcKeT", off, "sockets", "unset NCCL_NET"}});
    expect_silence(infiniband_node(), {"NCCL_NET=IB", "NCCL_NET=AWS Libfabric|NCCL_IB_DISABLE=1",
                                       "NCCL_NET_PLUGIN=ofi|NCCL_IB_HCA=x"});
    for (const std::string own :
         {"NCCL_NET=IBext", "NCCL_NET_PLUGIN=none", "NCCL_NET_PLUGIN=ofi|NCCL_NET=ib"}) {
        EXPECT_EQ(shown(about_the_job(infiniband_node(), own + "|NCCL_IB_HCA=x")), off) << own;
    }
}

// src/transport/net_ib.cc:683 skips EFA's link layer.
TEST(Nccl, OnEfaOnlyTheNetworkAndTheInterfaceMatter) {
    expect_silence(efa_node(), {"NCCL_IB_DISABLE=1", "NCCL_IB_HCA=mlx5", "NCCL_IB_GID_INDEX=3"});
    expect_warnings(efa_node(), {{"NCCL_NET=IB", off, "EFA", "unset NCCL_NET"},
                                 {"NCCL_SOCKET_IFNAME=ib0", no_interface, "cannot start",
                                  "export NCCL_SOCKET_IFNAME='=eth0'"}});
}

// src/transport/net_ib.cc:638-642 (the signs) and 687; src/misc/utils.cc:135-192 (items, prefixes,
// ports, the empty list); in 2.30.7, src/misc/utils.cc:205-209 (an empty port, rail and plane).
TEST(Nccl, DeviceListsHavePrefixesPortsAndTwoSigns) {
    expect_silence(
        infiniband_node(),
        {"NCCL_IB_HCA=mlx5", "NCCL_IB_HCA=mlx5_1", "NCCL_IB_HCA==mlx5_0:1,mlx5_10",
         "NCCL_IB_HCA=^mlx5_0,mlx4", "NCCL_IB_HCA=^=mlx5", "NCCL_IB_HCA=,mlx5_0,,:1",
         "NCCL_IB_HCA=", "NCCL_IB_HCA==", "NCCL_IB_HCA=mlx5_0:", "NCCL_IB_HCA=mlx5_0:1:0:1"});
    expect_warnings(
        infiniband_node(),
        {{"NCCL_IB_HCA=mlx4", off, "there is no mlx4", all_three},
         {"NCCL_IB_HCA==mlx5", off, "there is no mlx5", all_three},
         {"NCCL_IB_HCA=mlx5_0:2", off, "there is no mlx5_0:2", all_three},
         {"NCCL_IB_HCA=^mlx5", off, "no active RDMA port", all_three},
         {"NCCL_IB_HCA=^", off, "no active RDMA port", all_three},
         {"NCCL_IB_HCA=\"mlx5_0\"", off, "quotes", the_first},
         {"NCCL_IB_HCA==^mlx5_1", off, "`^` has no meaning",
          "export NCCL_IB_HCA='=mlx5_0:1,mlx5_10:1'"},
         {"NCCL_IB_HCA=mlx5_0,mlx5_9", no_device, "there is no mlx5_9", the_first},
         {"NCCL_IB_HCA=mlx5_0, mlx5_1", no_device, "spaces", all_three},
         {"NCCL_IB_HCA=mlx5,^mlx5_1", no_device, "`^mlx5_1` is taken as a name", the_first},
         {"NCCL_IB_HCA=^mlx5_10,^mlx5_1", no_device, "`^mlx5_1` is taken as a name", the_first},
         {"NCCL_IB_HCA==mlx5_0,=mlx5_1", no_device, "`=mlx5_1`",
          "export NCCL_IB_HCA='=mlx5_0:1,mlx5_1:1'"}});
}

// src/transport/net_ib.cc:101 and 642.
TEST(Nccl, ReadsThirtyTwoDevices) {
    expect_silence(infiniband_node(), {"NCCL_IB_HCA=" + join(Strings(32, "mlx5_0"), ",")});
    expect_warnings(infiniband_node(),
                    {{"NCCL_IB_HCA=" + join(Strings(32, "mlx5_0"), ",") + ",mlx5_1", no_device,
                      "first 32 names", all_three}});
}

// src/transport/net_ib.cc:648 (a device that does not open) and 682 (a port that is not active).
TEST(Nccl, PassesOverPortsThatAreDownOrHidden) {
    expect_warnings(infiniband_node(),
                    {{"NCCL_IB_HCA=mlx5_3", off, "mlx5_3:1 is hidden", all_three},
                     {"NCCL_IB_HCA=mlx5_0,mlx5_3", no_device, "mlx5_3:1 is hidden", the_first},
                     {"NCCL_IB_HCA=mlx5_0,mlx5_2", no_device, "mlx5_2:1 is DOWN", the_first}});
}

// src/transport/net_ib.cc:682-689 look at no GID, and 445 settles for entry 0.
TEST(Nccl, PicksAnActivePortThatHasNoGid) {
    Facts facts = roce_node();
    add_roce(facts, "mlx5_1", -1);
    expect_warnings(facts, {{"NCCL_IB_HCA=mlx5", no_device, "mlx5_1:1 has no GID", the_first},
                            {"NCCL_IB_HCA=mlx5_1", off, "mlx5_1:1 has no GID", the_first},
                            {"NCCL_IB_TC=106", no_device, "NCCL_IB_HCA is not set", the_first}});
    expect_silence(facts, {"", "NCCL_IB_HCA=^mlx5_1", "UCX_TLS=rc"});
    const Findings spare = judge(facts, {}, true).findings;
    ASSERT_EQ(shown(spare), "note:roce-no-address");
    EXPECT_THAT(spare[0].remedy.commands, ElementsAre(the_first));

    facts.asked = facts.survey->job.has_gpu = true;
    facts.survey->adapters[1].ports[0].lacks_gid_table = true;
    expect_warnings(facts, {{"", no_device, "mlx5_1:1 has no GID", the_first}});
    facts.survey->adapters[1].trial.step = Step::sysfs;  // and it has no device node
    expect_silence(facts, {""});
}

// src/transport/net_ib.cc:435-438 take any index as it is; 330-340 say which entries are of use.
TEST(Nccl, TakesAForcedGidUnchecked) {
    const std::string three = "export NCCL_IB_GID_INDEX=3";
    expect_warnings(roce_node(), {{"NCCL_IB_GID_INDEX=1", bad_gid, "link-local on mlx5_0:1", three},
                                  {"NCCL_IB_GID_INDEX=2", bad_gid, "RoCE v1", three},
                                  {"NCCL_IB_GID_INDEX=5", bad_gid, "empty", three},
                                  {"NCCL_IB_GID_INDEX=auto", bad_gid, "picks GID 0", three}});
    expect_warnings(roce_node(4), {{"NCCL_IB_GID_INDEX=3", bad_gid, "GID 4 is RoCE v2",
                                    "export NCCL_IB_GID_INDEX=4"}});
    expect_silence(roce_node(),
                   {"NCCL_IB_GID_INDEX=3", "NCCL_IB_GID_INDEX=0x3", "NCCL_IB_GID_INDEX=-1",
                    "NCCL_IB_GID_INDEX=2|NCCL_IB_ROCE_VERSION_NUM=1",
                    "NCCL_IB_GID_INDEX=9"});  // which was not read

    Facts facts = roce_node();
    add_roce(facts, "mlx5_1", 5);
    expect_warnings(
        facts, {{"NCCL_IB_GID_INDEX=3", bad_gid, "empty on mlx5_1:1", "unset NCCL_IB_GID_INDEX"}});
    expect_silence(facts, {"NCCL_IB_GID_INDEX=3|NCCL_IB_HCA=mlx5_0"});
    facts.survey->adapters[0].ports[0].address_is_v2 = false;
    expect_silence(facts, {"NCCL_IB_GID_INDEX=0|NCCL_IB_HCA=mlx5_0"});
}

// src/transport/net_ib.cc:420-432. UCX 1.22 does look: src/uct/ib/base/ib_device.c:840-850.
TEST(Nccl, IgnoresTheGidIndexOnInfiniBand) {
    Facts facts = infiniband_node();
    facts.survey->job.tables = {{"mlx5_0:1", {{0, Kind::link_local}, {3, Kind::empty}}}};
    add_roce(facts, "mlx5_bond_0");
    expect_silence(facts, {"NCCL_IB_GID_INDEX=3", "NCCL_IB_GID_INDEX=0", "UCX_IB_GID_INDEX=0"});
    expect_warnings(
        facts, {{"UCX_IB_GID_INDEX=3", bad_gid, "empty on mlx5_0:1", "unset UCX_IB_GID_INDEX"}});
}

// src/transport/net_ib.cc:384-388 and 440-448.
TEST(Nccl, SettlesForGidZeroWhereItsSearchFindsNothing) {
    expect_warnings(
        roce_node(),
        {{"NCCL_IB_ADDR_RANGE=10.2.0.0/16", bad_gid, "GID 0", "unset NCCL_IB_ADDR_RANGE"},
         {"NCCL_IB_ADDR_FAMILY=AF_INET6", bad_gid, "GID 0", "unset NCCL_IB_ADDR_FAMILY"}});
    expect_silence(roce_node(), {"NCCL_IB_ADDR_RANGE=10.0.0.0/15", "NCCL_IB_ADDR_RANGE=10.2.0.0/33",
                                 "NCCL_IB_ADDR_RANGE=fd00::/8", "NCCL_IB_ADDR_FAMILY=AF_INET",
                                 "NCCL_IB_ADDR_RANGE=10.2.0.0/16|NCCL_IB_GID_INDEX=3"});
    expect_silence(infiniband_node(), {"NCCL_IB_ADDR_RANGE=10.2.0.0/16"});
}

Facts partitioned_node() {
    Facts facts = node_with({good_adapter("mlx5_0")});
    facts.survey->job.tables = {{"mlx5_0:1", {}, {0x7fff, 0x8012, 0x8000, 0x8034}}};
    return facts;
}

// src/transport/net_ib.cc:118 and 1185.
TEST(Nccl, TakesAnIndexAndNoKey) {
    expect_silence(partitioned_node(), {"", "UCX_TLS=rc", "NCCL_IB_PKEY=1", "NCCL_IB_PKEY=3"});
    expect_silence(infiniband_node(), {"NCCL_IB_PKEY=9"});  // whose tables were not read
    expect_warnings(partitioned_node(),
                    {{"NCCL_IB_PKEY=0x8034", bad_key, "0x8034 at index 3", "export NCCL_IB_PKEY=3"},
                     {"NCCL_IB_PKEY=0", bad_key, "only limited", "export NCCL_IB_PKEY=1"},
                     {"NCCL_IB_HCA=mlx5", bad_key, "means index 0", "export NCCL_IB_PKEY=1"},
                     {"NCCL_IB_PKEY=2", bad_key, "no entry on mlx5_0:1", "export NCCL_IB_PKEY=1"}});
}

// src/misc/socket.cc:114-167 (family, signs, addresses) and 360 (two characters);
// src/bootstrap.cc:113-117; src/include/socket.h:18 (16 items). From 2.28.3, src/misc/socket.cc:153
// also skips an interface that is not running, so there releases disagree.
TEST(Nccl, NeedsAnInterfaceWithAnAddress) {
    const std::string eth0 = "export NCCL_SOCKET_IFNAME='=eth0'";
    Facts facts = infiniband_node();
    facts.survey->job.addresses.push_back({"em1", "10.2.0.7", false});
    expect_silence(
        facts, {"NCCL_SOCKET_IFNAME=eth", "NCCL_SOCKET_IFNAME=ib0,eth0", "NCCL_SOCKET_IFNAME=x",
                "NCCL_SOCKET_IFNAME=^docker,lo", "NCCL_SOCKET_IFNAME=lo", "NCCL_SOCKET_IFNAME=em1",
                "NCCL_SOCKET_IFNAME=eth0|NCCL_SOCKET_FAMILY=IPv6"});
    expect_warnings(
        facts,
        {{"NCCL_SOCKET_IFNAME=eth2", no_interface, "no interface `eth2`", eth0},
         {"NCCL_SOCKET_IFNAME=eth1", no_interface, "eth1 has no IP address", eth0},
         {"NCCL_SOCKET_IFNAME==eth", no_interface, "cannot start", eth0},
         {"NCCL_SOCKET_IFNAME=^e,lo", no_interface, "cannot start", eth0},
         {"NCCL_SOCKET_IFNAME=" + join(Strings(16, "ib"), ",") + ",eth0", no_interface, "", eth0}});
    EXPECT_EQ(shown(about_the_job(facts, "NCCL_SOCKET_IFNAME=lo,eth0|NCCL_SOCKET_FAMILY=AF_INET6")),
              no_interface);
    facts.survey->job.addresses.clear();
    expect_silence(facts, {"NCCL_SOCKET_IFNAME=eth2"});
}

// src/misc/socket.cc:368-384, and src/bootstrap.cc:96-105 for NCCL_COMM_ID.
TEST(Nccl, ItsOwnFirstChoiceMayLeadNowhere) {
    Facts facts = infiniband_node();
    std::vector<InterfaceAddress>& addresses = facts.survey->job.addresses;
    addresses.insert(addresses.begin(), {"usb0", "169.254.3.1", true});
    facts.asked = true;
    expect_silence(facts, {""});
    facts.survey->job.has_gpu = true;
    expect_warnings(facts,
                    {{"", no_interface, "usb0, whose only address is the link-local 169.254.3.1",
                      "export NCCL_SOCKET_IFNAME='=eth0'"}});
    expect_silence(facts, {"NCCL_COMM_ID=10.1.0.1:5000"});
    for (const InterfaceAddress& more :
         {InterfaceAddress{"ib0", "10.3.0.7", true}, {"usb0", "10.4.0.7", true}}) {
        addresses.push_back(more);
        expect_silence(facts, {""});
        addresses.pop_back();
    }
    facts.asked = false;
    expect_silence(facts, {""});
}

TEST(Ucx, TransportsDependOnTheAdapter) {
    expect_silence(infiniband_node(), {"UCX_TLS=dc,self,sm", "UCX_TLS=rc_x", "UCX_TLS=\\dc_mlx5",
                                       "UCX_TLS=^rc,ud", "UCX_TLS=all", "UCX_TLS=^ud,tcp"});
    expect_silence(efa_node(), {"UCX_TLS=srd", "UCX_TLS=ud"});
    expect_warnings(efa_node(), {{"UCX_TLS=rc,sm", off, "no rc_verbs", "export UCX_TLS=ib,sm"}});
    expect_warnings(
        roce_node(3, "bnxt_re0"),
        {{"UCX_TLS=dc,self,sm", off, "bnxt_re0 has no dc_mlx5", "export UCX_TLS=rc,self,sm"},
         {"UCX_TLS=tcp,sm", off, "no RDMA transport", "export UCX_TLS=rc,tcp,sm"},
         {"UCX_TLS=\"ud,sm,cuda\"", off, "quotes", "export UCX_TLS=rc,sm,cuda"},
         {"UCX_TLS=cuda, rc", off, "` rc` is taken as a name", "export UCX_TLS=rc,cuda"},
         {"UCX_TLS=sm,^tcp", off, "`^` has no meaning", "unset UCX_TLS"},
         {"UCX_TLS='all'", off, "quotes", "unset UCX_TLS"},
         {"UCX_TLS=all,cuda", off, "only by itself", "unset UCX_TLS"},
         {"UCX_TLS=^ib", off, "no RDMA transport", "unset UCX_TLS"}});
    Facts renamed = roce_node(3, "rocep1s0");
    renamed.survey->adapters[0].hardware.driver = "mlx5_core";
    expect_silence(renamed, {"UCX_TLS=dc"});
}

TEST(Ucx, DeviceListsAreJudgedOnlyWhereReleasesAgreeOrANameIsBare) {
    const std::string first = "export UCX_NET_DEVICES=mlx5_0:1";
    const std::string all = first + ",mlx5_1:1,mlx5_10:1";
    expect_silence(infiniband_node(), {"UCX_NET_DEVICES=all," + join(Strings(200, first), ",")});
    expect_silence(infiniband_node(),
                   {"UCX_NET_DEVICES=all", "UCX_NET_DEVICES=eth0,mlx5_10:1",
                    "UCX_NET_DEVICES=mlx5_[0-7]:1", "UCX_NET_DEVICES=mlx5_[9-10]",
                    "UCX_NET_DEVICES=^mlx5_0:1", "UCX_NET_DEVICES=^mlx5_[0-10],mlx5_0:1"});
    expect_warnings(infiniband_node(),
                    {{"UCX_NET_DEVICES=mlx5_0", off, "up to UCX 1.20, and works from 1.21", first},
                     {"UCX_NET_DEVICES=eth0", off, "no active RDMA port", all},
                     {"UCX_NET_DEVICES=mlx5_[2-9]:1", off, "no active RDMA port", all},
                     {"UCX_NET_DEVICES=mlx5_[1-0]:1", off, "no active RDMA port", all},
                     {"UCX_NET_DEVICES=^mlx5_[0-10]", off, "no active RDMA port", all},
                     {"UCX_NET_DEVICES=mlx5_0:1,mlx5_2:1", no_device, "mlx5_2:1 is DOWN", first}});
}

// UCX 1.22, src/uct/ib/base/ib_iface.c: uct_ib_iface_init_pkey.
TEST(Ucx, TakesAKeyWithoutItsMembershipBitAndNoneOnRoce) {
    expect_silence(partitioned_node(),
                   {"UCX_IB_PKEY=0x12", "UCX_IB_PKEY=0x7FFF", "UCX_IB_PKEY=auto"});
    expect_silence(roce_node(), {"UCX_IB_PKEY=0x8012"});
    expect_warnings(partitioned_node(),
                    {{"UCX_IB_PKEY=0x8012", bad_key, "membership bit", "export UCX_IB_PKEY=0x12"},
                     {"UCX_IB_PKEY=0x13", bad_key, "no partition of mlx5_0:1", "unset UCX_IB_PKEY"},
                     {"UCX_IB_PKEY=18", bad_key, "starts with 0x", "unset UCX_IB_PKEY"}});
}

TEST(Libfabric, ProvidersDependOnTheAdapter) {
    Facts facts = infiniband_node();
    expect_silence(
        facts, {"FI_PROVIDER=verbs;ofi_rxm", "FI_PROVIDER=mlx", "FI_PROVIDER=^verbs",
                "FI_PROVIDER=psm3", "FI_PROVIDER=cxi", "FI_PROVIDER=new_one",
                "I_MPI_OFI_PROVIDER=tcp|FI_PROVIDER=verbs", "FI_PROVIDER=mlx|FI_VERBS_IFACE=ib0"});
    facts.survey->job.lacks_slingshot = true;
    for (const std::string value :
         {"tcp;ofi_rxm", "Sockets,shm", "efa", "opx", "cxi", "^verbs,mlx,ucx"}) {
        expect_warnings(facts,
                        {{"FI_PROVIDER=" + value, off, "no provider", "export FI_PROVIDER=verbs"}});
    }
    expect_warnings(facts,
                    {{"FI_PROVIDER=tcp, verbs", off, "spaces", "export FI_PROVIDER=verbs"},
                     {"I_MPI_OFI_PROVIDER=tcp", off, "", "export I_MPI_OFI_PROVIDER=verbs"},
                     {"FI_VERBS_IFACE=mlx5_0", no_interface, "`mlx5_0`", "unset FI_VERBS_IFACE"}});
    expect_silence(efa_node(), {"FI_PROVIDER=efa"});
    expect_warnings(efa_node(), {{"FI_PROVIDER=verbs", off, "", "export FI_PROVIDER=efa"}});
    expect_silence(node_with({good_adapter("hfi1_0")}), {"FI_PROVIDER=psm2", "FI_PROVIDER=opx"});
}

TEST(OpenMpi, ItsOwnTransportsMatterOnlyUnderOb1) {
    expect_silence(infiniband_node(),
                   {"OMPI_MCA_btl=tcp,self", "OMPI_MCA_btl_tcp_if_include=eth2", "OMPI_MCA_pml=ob1",
                    "OMPI_MCA_pml=ob1|OMPI_MCA_btl_tcp_if_include=10.9.0.0/16,eth0",
                    "OMPI_MCA_pml=ob1|OMPI_MCA_btl=^tcp|OMPI_MCA_btl_tcp_if_include=eth2",
                    "OMPI_MCA_pml=ob1|OMPI_MCA_btl_openib_if_include=mlx4_0"});
    const std::string eth0 = "export OMPI_MCA_btl_tcp_if_include=eth0";
    expect_warnings(
        infiniband_node(),
        {{"OMPI_MCA_pml=ob1|OMPI_MCA_btl=tcp,self", off, "", "export OMPI_MCA_pml=ucx"},
         {"OMPI_MCA_pml=^ucx|OMPI_MCA_btl_tcp_if_include=eth0,eth2", no_interface, "`eth2`", eth0},
         {"OMPI_MCA_pml=ob1|OMPI_MCA_btl_tcp_if_include=10.9.0.0/16", no_interface, "no address",
          eth0},
         {"OMPI_MCA_pml=ob1|OMPI_MCA_btl=openib,self|OMPI_MCA_btl_openib_if_include=mlx5_0,mlx4_0",
          no_device, "no mlx4_0", "export OMPI_MCA_btl_openib_if_include=mlx5_0:1"}});
}

TEST(Mvapich, SeparatesWholeNamesWithColons) {
    expect_silence(infiniband_node(), {"MV2_IBA_HCA=mlx5_0:mlx5_10"});
    expect_warnings(
        infiniband_node(),
        {{"MV2_IBA_HCA=mlx5_0,mlx5_1", off, "colons", "export MV2_IBA_HCA=mlx5_0:mlx5_1:mlx5_10"},
         {"MV2_IBA_HCA=mlx5_1:1", no_device, "whole adapters", "export MV2_IBA_HCA=mlx5_1"},
         {"MV2_IBA_HCA=mlx5_1:mlx5", no_device, "no mlx5", "export MV2_IBA_HCA=mlx5_1"}});
}

TEST(Gloo, NeedsEveryInterfaceByItsWholeName) {
    expect_silence(infiniband_node(), {"GLOO_SOCKET_IFNAME=eth0,lo"});
    for (const std::string value : {"eth", "^lo", "eth0,eth1"}) {
        expect_warnings(infiniband_node(), {{"GLOO_SOCKET_IFNAME=" + value, no_interface, "Gloo",
                                             "export GLOO_SOCKET_IFNAME=eth0"}});
    }
}

TEST(JobSettings, AreNotBlamedForAFaultOfTheNode) {
    const Strings lists{"NCCL_IB_HCA=mlx5_0,mlx5_2", "UCX_NET_DEVICES=mlx5_2:1",
                        "MV2_IBA_HCA=mlx5_2"};
    expect_silence(infiniband_node(), lists, "ports=mlx5_2");
    expect_silence(infiniband_node(), lists, "ignore_devices=mlx5_2");
    expect_silence(node_with({good_adapter("mlx5_0")}), lists, "min_ports=2");
    expect_silence(node_with({down_adapter("mlx5_0")}), lists);
    expect_silence(node_with({}), lists);
}

TEST(JobSettings, FromAFileNameItsLineAndLoseToTheEnvironment) {
    Facts facts = infiniband_node();
    facts.survey->job.assignments = {{"NCCL_IB_DISABLE", "1", "/etc/nccl.conf", 3},
                                     {"UCX_NET_DEVICES", "mlx5_0", "/home/a/ucx.conf", 1}};
    const Findings found = about_the_job(facts, "");
    ASSERT_EQ(found.size(), 2U);
    EXPECT_THAT(found[0].message, StartsWith("NCCL_IB_DISABLE=1 (/etc/nccl.conf:3) turns"));
    EXPECT_EQ(found[0].remedy.who, "administrator");
    EXPECT_THAT(found[0].remedy.text, HasSubstr("remove line 3 of /etc/nccl.conf"));
    EXPECT_THAT(found[0].remedy.commands, ElementsAre("export NCCL_IB_DISABLE=0"));
    EXPECT_EQ(found[1].remedy.who, "user");
    EXPECT_THAT(found[1].remedy.text,
                HasSubstr("change line 1 of /home/a/ucx.conf to UCX_NET_DEVICES=mlx5_0:1"));
    expect_silence(facts, {"NCCL_IB_DISABLE=|UCX_NET_DEVICES=all"});
}

Facts made_by(const std::string& driver, Facts facts) {
    facts.survey->adapters[0].hardware.driver = driver;
    return facts;
}

Facts addressed(Facts facts, std::size_t adapter, const std::string& address) {
    for (RoceGid& gid : facts.survey->adapters[adapter].ports[0].gids) gid.address = address;
    return facts;
}

TEST(Ipv6Alone, ConcernsOnlyTheLibrariesThatAJobShows) {
    Facts facts = addressed(roce_node(), 0, "fd00::7");
    const std::string six = "export NCCL_IB_ADDR_FAMILY=AF_INET6";
    expect_silence(facts, {""});
    expect_warnings(facts, {{"NCCL_IB_HCA=mlx5", bad_gid, "GID 0", six},
                            {"UCX_TLS=rc", bad_gid, "before 1.21", "export UCX_IB_GID_INDEX=3"}});
    facts.survey->job.has_gpu = true;
    expect_warnings(facts, {{"", bad_gid, "is not set", six}});
}

TEST(Advice, KeepsNoPortWithOnlyALinkLocalAddress) {
    Facts facts = roce_node();
    add_roce(facts, "mlx5_1");
    facts = addressed(facts, 1, "169.254.7.9");
    expect_warnings(
        facts,
        {{"NCCL_IB_HCA=mlx5,x", no_device, "no x", the_first},
         {"NCCL_NET=IB", no_device, "mlx5_1:1 has only the link-local 169.254.7.9", the_first},
         {"UCX_NET_DEVICES=x:1", off, "no x", "export UCX_NET_DEVICES=mlx5_0:1"}});
    // Two nodes that are cabled to each other work with such addresses.
    expect_silence(facts, {"NCCL_IB_HCA=mlx5_1", "NCCL_IB_HCA=mlx5_1|NCCL_IB_GID_INDEX=3"});
    facts.survey->network.own_addresses = {"10.1.0.7"};
    expect_silence(facts, {"NCCL_NET=IB"});
}

// NVSHMEM 3.4: src/modules/transport/ibrc/ibrc.cpp:1591-1665.
TEST(Nvshmem, TakesWholeNames) {
    const std::string all = "export NVSHMEM_HCA_LIST=mlx5_0:1,mlx5_1:1,mlx5_10:1";
    expect_silence(infiniband_node(),
                   {"NVSHMEM_HCA_LIST=mlx5_0,mlx5_1:1", "NVSHMEM_HCA_LIST=^mlx5_0",
                    "NVSHMEM_HCA_LIST=", "NVSHMEM_HCA_LIST=^", "NVSHMEM_HCA_PE_MAPPING=mlx5_0:1:4",
                    "NVSHMEM_HCA_LIST=mlx5_0|NVSHMEM_HCA_PE_MAPPING=x:1:1",
                    "NVSHMEM_HCA_LIST=x|NVSHMEM_REMOTE_TRANSPORT=UCX"});
    expect_warnings(
        infiniband_node(),
        {{"NVSHMEM_HCA_LIST=mlx5", off, "there is no mlx5", all},
         {"NVSHMEM_HCA_LIST==mlx5_0", off, "no meaning", "export NVSHMEM_HCA_LIST=mlx5_0:1"},
         {"NVSHMEM_HCA_LIST=x|NVSHMEM_REMOTE_TRANSPORT=none|NVSHMEM_IB_ENABLE_IBGDA=1", off, "no x",
          all},
         {"NVSHMEM_HCA_PE_MAPPING=mlx5_0:1:2,mlx5_2:1:2", no_device, "mlx5_2:1 is DOWN",
          "export NVSHMEM_HCA_PE_MAPPING=mlx5_0:1:1"}});
    expect_silence(efa_node(), {"NVSHMEM_HCA_LIST=mlx5_0"});
}

// src/modules/transport/common/transport_ib_common.h:428-446.
TEST(Nvshmem, FindsItsGidAsNcclDoes) {
    expect_silence(roce_node(), {"NVSHMEM_IB_GID_INDEX=3", "NVSHMEM_IB_GID_INDEX=-1"});
    expect_warnings(roce_node(), {{"NVSHMEM_IB_GID_INDEX=5", bad_gid, "empty",
                                   "export NVSHMEM_IB_GID_INDEX=3"}});
    expect_warnings(
        addressed(roce_node(), 0, "fd00::7"),
        {{"NVSHMEM_HCA_LIST=mlx5_0", bad_gid, "GID 0", "export NVSHMEM_IB_ADDR_FAMILY=AF_INET6"}});
}

// src/modules/transport/ibgda/ibgda.cpp:4634-4663.
TEST(Nvshmem, IbgdaNeedsMlx5ByDriverAndByName) {
    const std::string on = "NVSHMEM_IB_ENABLE_IBGDA=";
    const Facts other = made_by("erdma", roce_node(3, "erdma_0"));
    expect_silence(roce_node(), {on + "1"});
    expect_silence(other, {on + "0", on + "False", on + "no"});
    for (const char* value : {"1", "off"}) {
        expect_warnings(other,
                        {{on + value, off, "needs an mlx5", "unset NVSHMEM_IB_ENABLE_IBGDA"}});
    }
    Facts renamed = made_by("mlx5_core", roce_node(3, "rocep24s0"));
    add_roce(renamed, "rocep41s0");
    renamed.survey->adapters[1].hardware.driver = "mlx5_core";
    expect_warnings(renamed, {{on + "1", no_device, "`mlx5`", "export NVSHMEM_HCA_PREFIX=rocep"}});
}

// rdma-core 64: providers/mana/qp.c, mana_create_qp. UCX 1.22: ucp_context.c, ucp_tl_aliases.
TEST(Ucx, CannotUseMana) {
    Facts facts = made_by("mana", roce_node(3, "mana_0"));
    expect_silence(facts, {"", "UCX_TLS=tcp,sm,self", "UCX_NET_DEVICES=eth0", "UCX_TLS=^ud"});
    for (const char* set : {"UCX_TLS=rc,sm", "UCX_TLS=all", "UCX_TLS=^rc", "OMPI_MCA_pml=ucx"}) {
        expect_warnings(facts, {{set, no_device, "datagrams", "export UCX_TLS='^ib'"}});
    }
    add_roce(facts, "mlx5_0");
    const std::string other = "export UCX_NET_DEVICES=mlx5_0:1";
    expect_warnings(facts, {{"UCX_TLS=rc", no_device, "mana_0:1 has none", other},
                            {"UCX_NET_DEVICES=x:1", off, "no x", other}});
}

// libpsm2: opa/opa_sysfs.c, sysfs_init.
TEST(Psm2, NeedsTheKernelsNameForItsDevice) {
    const Facts renamed = made_by("hfi1", node_with({good_adapter("opap129s0")}));
    expect_silence(made_by("hfi1", node_with({good_adapter("hfi1_0")})), {"FI_PROVIDER=psm2"});
    expect_silence(renamed, {"", "FI_PROVIDER=verbs", "FI_PROVIDER=psm2|HFI_SYSFS_PATH=/sys/x"});
    expect_warnings(renamed, {{"FI_PROVIDER=tcp", off, "no provider", "export FI_PROVIDER=verbs"}});
    for (const char* set : {"FI_PROVIDER=psm2", "OMPI_MCA_pml=cm"}) {
        const Findings found = about_the_job(renamed, set);
        ASSERT_EQ(shown(found), no_device);
        EXPECT_THAT(found[0].remedy.commands, ElementsAre("rdma dev set opap129s0 name hfi1_0"));
    }
}

// NCCL 2.30: src/plugin/net.cc:263-294, and src/plugin/plugin_open.cc for the names.
TEST(Nccl, NeedsItsPluginOnEfa) {
    expect_warnings(efa_node(), {{"NCCL_NET_PLUGIN=None", off, "EFA", "unset NCCL_NET_PLUGIN"}});
    const TempFolder tree;
    tree.link("sys/class/infiniband/rdmap0s6/device/driver", "../efa");
    tree.prepare("usr/lib/");
    const auto judged = [&](const std::string& plugin = "") {
        Facts facts = efa_node();
        find_net_plugin(Tree(tree.path()), facts.survey->adapters,
                        Variables{{"NCCL_NET_PLUGIN", plugin}}, facts.survey->job);
        return about_the_job(facts, "");
    };
    EXPECT_THAT(judged().at(0).remedy.text, HasSubstr("install aws-ofi-nccl"));
    tree.write("opt/amazon/ofi-nccl/lib/libnccl-net.so", "");
    EXPECT_THAT(judged().at(0).remedy.commands.at(0),
                StartsWith("export LD_LIBRARY_PATH=/opt/amazon/ofi-nccl/lib$"));
    tree.write("usr/lib/libnccl-net-ofi.so", "");
    EXPECT_EQ(shown(judged("x,ofi")), "");
    EXPECT_EQ(shown(judged("x")), off);
    setenv("LD_LIBRARY_PATH", "/x:/opt/amazon/ofi-nccl/lib", 1);
    EXPECT_EQ(shown(judged()), "");
    unsetenv("LD_LIBRARY_PATH");
}

}  // namespace ibp::job_settings_test
