#include <gtest/gtest.h>

#include "job.h"
#include "refusal_file.h"

namespace ibp::torque_test {

TEST(TorqueResources, HoldTheModeAmongTheSitesOwnWords) {
    for (const char* list :
         {"nodes=n1+n2,other=ib-preflight=strict,neednodes=n1+n2",
          "other=matlab:IB-Preflight=strict", "other=x,ib-preflight=strict,nodes=2",
          "other=x,y=1,ib-preflight=strict", "other=x, ib-preflight=strict",
          "other=x ib-preflight=strict y", "other=x;ib-preflight=strict;y",
          "other=x+ib-preflight=strict", "other=ib-preflight= strict",
          "other=ib-preflight=off,ib-preflight=strict"}) {
        EXPECT_EQ(asked_mode(list), "strict") << list;
    }
    for (const char* list : {"", "other=", "mother=ib-preflight=off,other=xib-preflight=off",
                             "nodes=1:ib-preflight=off", "other=no-ib-preflight=off"}) {
        EXPECT_EQ(asked_mode(list), "") << list;
    }
}

TEST(TorqueResources, WithAnEmptyModeAreNotTakenForNoWish) {
    EXPECT_NE(asked_mode("other=ib-preflight=,nodes=2"), "");
}

TEST(NodeFiles, GiveEachNodeOfTheJob) {
    EXPECT_EQ(parse_node_file("n2\nn2\nn1\nn1\n"), (Strings{"n2", "n1"}));
    EXPECT_EQ(parse_node_file("n1\nn1\n"), Strings{"n1"});
    EXPECT_EQ(parse_node_file(""), Strings());
}

TEST(Sisters, AreKnownUnderTorquesNamesForThem) {
    for (const char* text : {"n1\nn2\nn30", "n1.site\nn2.site\nn30.site", "n1-ib\nn2-ib\nn30-ib",
                             "ib-n1\nib-n2\nib-n30", "n1\nN2ib\nn1\nn30"}) {
        const Strings nodes = parse_node_file(text);
        EXPECT_TRUE(may_be_sister(nodes, "n1", "n2")) << text;
        EXPECT_FALSE(may_be_sister(nodes, "n1", "n3")) << text;
        EXPECT_FALSE(may_be_sister(nodes, "n1", "n1")) << text;
    }
    EXPECT_TRUE(may_be_sister({"n1.east", "n1.west"}, "n1", "n1"));
}

TEST(Sisters, MayBeAnyOtherHostWhereTheNamesSayNothing) {
    for (const Strings& nodes : {Strings(), Strings{"rack7a", "rack7b"}}) {
        EXPECT_TRUE(may_be_sister(nodes, "n1", "n2"));
        EXPECT_FALSE(may_be_sister(nodes, "n1", "n1"));
    }
}

TEST(RefusalFiles, HaveAPlainName) {
    TorqueJob job{"7[2].server", "", "", "../a b\n" + std::string(100, 'x'), "", "", true};
    EXPECT_EQ(refusal_prefix(job), ".._a_b_" + std::string(57, 'x') + ".ib-preflight.7[2].server.");
}

}  // namespace ibp::torque_test
