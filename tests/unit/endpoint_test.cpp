// Addressing, as NCCL and UCX do it.

#include "probe/verbs/endpoint.h"

#include "model/libraries.h"
#include "support.h"
#include "verbs_double.h"

namespace ibp::endpoint_test {

class Addressing : public testing::Test {
protected:
    // Odd entries of the GID table are RoCE v2, as on mlx5.
    void SetUp() override {
        for (int index = 0; index < 8; ++index) {
            node.write("sys/class/infiniband/hca1/ports/1/gid_attrs/types/" + std::to_string(index),
                       index % 2 == 1 ? "RoCE v2\n" : "IB/RoCE v1\n");
        }
    }

    // The attributes of a connection to `peer`, or nothing if the port has an obstacle. They are
    // NCCL's, unless the variables are UCX's.
    std::optional<ibv_qp_attr> connect(const DoubleAdapter& adapter,
                                       const Variables& variables = {}) {
        VerbsDouble lab({adapter});
        ibv_context* context = lab.verbs.open_device(lab.verbs.devices[0]);
        const bool ucx = !variables.empty() && starts_with(variables.begin()->first, "UCX_");
        const Endpoint endpoint(lab.verbs, Tree(node.path()), context, 1,
                                wishes_of(ucx ? Library::ucx : Library::nccl, variables));
        obstacle = endpoint.obstacle;
        misdirected = endpoint.misdirected;
        if (obstacle.empty()) {
            ibv_pd pd{context, 0};
            ibv_qp_init_attr wanted{};
            wanted.qp_type = IBV_QPT_RC;
            ibv_qp* qp = lab.verbs.create_qp(&pd, &wanted);
            EXPECT_EQ(endpoint.connect(qp, peer, 7, {14, 7}), 0);
            lab.verbs.destroy_qp(qp);
        }
        lab.verbs.close_device(context);
        return lab.connections.empty() ? std::nullopt : std::optional(lab.connections[0]);
    }

    int gid_index(const DoubleAdapter& adapter, const Variables& variables = {}) {
        const auto made = connect(adapter, variables);
        return made ? made->ah_attr.grh.sgid_index : -1;
    }

    int key_index(const DoubleAdapter& adapter, const Variables& variables = {}) {
        const auto made = connect(adapter, variables);
        return made ? made->pkey_index : -1;
    }

    ibv_ah_attr route(const DoubleAdapter& adapter, const Variables& variables = {}) {
        return connect(adapter, variables).value_or(ibv_qp_attr{}).ah_attr;
    }

    TempFolder node;
    Address peer{0xfe80ULL << 48, 0xc0002, 2, 2048};
    std::string obstacle;
    bool misdirected = false;
};

TEST_F(Addressing, InfiniBandGoesByLidWithTheSmallerMtu) {
    const ibv_qp_attr made =
        connect(DoubleAdapter::infiniband(1), {{"NCCL_IB_SL", "3"}}).value_or(ibv_qp_attr{});
    EXPECT_EQ(made.ah_attr.dlid, 2);
    EXPECT_EQ(made.ah_attr.is_global, 0);
    EXPECT_EQ(made.ah_attr.sl, 3);
    EXPECT_EQ(made.path_mtu, IBV_MTU_2048);
    EXPECT_EQ(made.qp_access_flags, 0U);
}

TEST_F(Addressing, AVirtualFunctionAlsoGetsARouteHeader) {
    DoubleAdapter adapter = DoubleAdapter::infiniband(1);
    adapter.port.flags = IBV_QPF_GRH_REQUIRED;
    EXPECT_EQ(route(adapter).is_global, 1);
    EXPECT_EQ(route(adapter).dlid, 2);
    EXPECT_EQ(be64toh(route(adapter).grh.dgid.global.interface_id), peer.gid_low);
}

TEST_F(Addressing, AnotherSubnetIsReachedByItsFloatingLid) {
    DoubleAdapter adapter = DoubleAdapter::infiniband(1);
    adapter.gids = {"fec0:0:0:1::1", "fec0:0:1001:1::1"};
    peer.gid_high = 0xfec0000010020002;
    EXPECT_EQ(route(adapter).is_global, 1);
    EXPECT_EQ(route(adapter).dlid, 0x1002);
    EXPECT_EQ(route(adapter).grh.sgid_index, 1);
    peer.gid_high = 0xfec0000010020001;
    EXPECT_EQ(route(adapter).is_global, 0);
    EXPECT_EQ(route(adapter).dlid, 2);
}

TEST_F(Addressing, OnInfiniBandOnlyUcxsGidIndexAppliesAndOnlyIfItNamesAnEntry) {
    DoubleAdapter adapter = DoubleAdapter::infiniband(1);
    adapter.port.flags = IBV_QPF_GRH_REQUIRED;
    adapter.gids = {"fe80::1", "fe80::2", "fe80::"};
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_GID_INDEX", "1"}}), 0);
    EXPECT_EQ(gid_index(adapter, {{"UCX_IB_GID_INDEX", "1"}}), 1);
    EXPECT_EQ(gid_index(adapter, {{"UCX_IB_GID_INDEX", "2"}}), 0);
}

TEST_F(Addressing, NcclTakesTheFirstKeyAndUcxThatOfAFullMember) {
    DoubleAdapter adapter = DoubleAdapter::infiniband(1);
    adapter.keys = {0x7fff, 0x8000, 0x0010, 0x8020, 0x8010, 0};
    EXPECT_EQ(key_index(adapter), 0);
    EXPECT_EQ(key_index(adapter, {{"NCCL_IB_PKEY", "2"}}), 2);
    EXPECT_EQ(key_index(adapter, {{"UCX_IB_PKEY", "0x10"}}), 4);
    EXPECT_EQ(key_index(adapter, {{"UCX_IB_PKEY", "auto"}}), 3);
    EXPECT_EQ(key_index(adapter, {{"NCCL_IB_PKEY", "0x8010"}}), -1);
    EXPECT_EQ(obstacle, "NCCL_IB_PKEY=0x8010 names no partition key that it has");
    EXPECT_EQ(key_index(DoubleAdapter::roce(1), {{"UCX_IB_PKEY", "0x10"}}), 0);

    adapter.keys = {0x7fff};
    EXPECT_EQ(key_index(adapter), -1);
    EXPECT_FALSE(misdirected);
}

TEST_F(Addressing, RoceTakesVersion2WithAnIpv4AddressUnlessTheJobSaysOtherwise) {
    DoubleAdapter adapter = DoubleAdapter::roce(1);
    adapter.gids = {"fe80::1",         "fe80::1",         "fd00::1", "fd00::1",
                    "::ffff:10.0.0.1", "::ffff:10.0.0.1", "::",      "::ffff:10.1.0.1"};
    EXPECT_EQ(gid_index(adapter), 5);
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_GID_INDEX", "-1"}}), 5);
    EXPECT_EQ(gid_index(adapter, {{"UCX_IB_GID_INDEX", "auto"}}), 5);
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_ROCE_VERSION_NUM", "1"}}), 4);
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}), 3);
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_ADDR_RANGE", "10.1.0.0/16"}}), 7);
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_ADDR_RANGE", "10.1.0.0/33"}}), 5);
    EXPECT_EQ(gid_index(adapter, {{"UCX_IB_GID_INDEX", "0"}}), 0);
    adapter.gids[2] = "2001:db8:1::";
    EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_GID_INDEX", "2"}}), 2);
    for (const char* index : {"6", "8", "300"}) {
        EXPECT_EQ(gid_index(adapter, {{"NCCL_IB_GID_INDEX", index}}), -1);
        EXPECT_TRUE(misdirected);
    }
}

TEST_F(Addressing, RoceCrossesRoutersInTheJobsTrafficClass) {
    const ibv_ah_attr made = route(DoubleAdapter::roce(1), {{"NCCL_IB_TC", "106"}});
    EXPECT_EQ(made.is_global, 1);
    EXPECT_EQ(made.grh.hop_limit, 255);
    EXPECT_EQ(made.grh.traffic_class, 106);
}

TEST_F(Addressing, UcxHasATrafficClassOfItsOwnOnRoceV2) {
    const Variables ucx{{"UCX_TLS", "rc"}};
    EXPECT_EQ(route(DoubleAdapter::roce(1)).grh.traffic_class, 0);
    EXPECT_EQ(route(DoubleAdapter::roce(1), ucx).grh.traffic_class, 106);
    node.write("sys/class/infiniband/hca1/tc/1/traffic_class", "Global tclass=160\n");
    EXPECT_EQ(route(DoubleAdapter::roce(1), ucx).grh.traffic_class, 160);
    EXPECT_EQ(route(DoubleAdapter::roce(1), {{"UCX_IB_TRAFFIC_CLASS", "0"}}).grh.traffic_class, 0);
}

TEST_F(Addressing, WithOnlyIpv6NcclStaysAtTheFirstGid) {
    DoubleAdapter adapter = DoubleAdapter::roce(1);
    adapter.gids = {"fe80::1", "fe80::1", "fd00::1", "fd00::1"};
    EXPECT_EQ(gid_index(adapter), 0);
    EXPECT_EQ(gid_index(adapter, {{"UCX_TLS", "rc"}}), 3);
}

TEST_F(Addressing, WhatCannotBeAddressedIsNoFaultOfTheJob) {
    DoubleAdapter no_address = DoubleAdapter::roce(1);
    no_address.gids = {"::"};
    DoubleAdapter iwarp = DoubleAdapter::roce(1);
    iwarp.device.transport_type = IBV_TRANSPORT_IWARP;
    for (const DoubleAdapter& adapter : {no_address, iwarp, DoubleAdapter::infiniband(0)}) {
        EXPECT_FALSE(connect(adapter));
        EXPECT_FALSE(misdirected) << obstacle;
    }
}

TEST(Gids, AreClassifiedAsTheirLinkLayerMeansThem) {
    using Kinds = std::pair<GidKind, GidKind>;
    const auto on_roce_and_infiniband = [](const std::string& text) {
        const Gid gid = parse_gid(text).value_or(Gid());
        return Kinds(classify_gid(gid, true), classify_gid(gid, false));
    };
    for (const auto& [text, kind] :
         {std::pair("0000:0000:0000:0000:0000:0000:0000:0000", GidKind::empty),
          std::pair("fe80:0000:0000:0000:0000:0000:0000:0000", GidKind::empty),
          std::pair("fe80:0000:0000:0000:0202:c9ff:fe00:0001", GidKind::link_local),
          std::pair("0000:0000:0000:0000:0000:ffff:0a00:0001", GidKind::ipv4),
          std::pair("10.0.0.1", GidKind::ipv4), std::pair("fd00::ffff:0:1", GidKind::routable)}) {
        EXPECT_EQ(on_roce_and_infiniband(text), Kinds(kind, kind)) << text;
    }
    EXPECT_EQ(on_roce_and_infiniband("2001:db8:1::"), Kinds(GidKind::routable, GidKind::empty));
    for (const char* bad : {"", "10", "10.0.0", "fe80:0000", "eth0"}) {
        EXPECT_FALSE(parse_gid(bad)) << bad;
    }
}

TEST(Subnets, HoldAddressesOfTheirOwnFamily) {
    const auto inside = [](const std::string& address, const std::string& subnet) {
        return is_in_subnet(parse_gid(address).value_or(Gid()), subnet);
    };
    EXPECT_EQ(inside("10.1.127.9", "10.1.0.0/17"), true);
    EXPECT_EQ(inside("10.1.128.9", "10.1.0.0/17"), false);
    EXPECT_EQ(inside("::ffff:10.1.0.9", "10.1.0.9/32"), true);
    EXPECT_EQ(inside("fd00::1", "fc00::/7"), true);
    EXPECT_EQ(inside("fd00::1", "fc00::/8"), false);
    EXPECT_EQ(inside("fd00::1", "0.0.0.0/0"), false);
    EXPECT_EQ(inside("10.1.0.9", "::/0"), false);
    for (const char* bad : {"", "10.1.0.0", "10.1.0.0/33", "::/129", "10.1/16", "10.1.0.0/-1"}) {
        EXPECT_EQ(inside("10.1.0.9", bad), std::nullopt) << bad;
    }
}

}  // namespace ibp::endpoint_test
