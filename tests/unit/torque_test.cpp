#include <gtest/gtest.h>

#include "job.h"
#include "model/finding.h"
#include "offline.h"
#include "outcome.h"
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

TEST(Sisters, MayBeAnyOtherHostWhateverTorqueCallsThem) {
    for (const char* text : {"n1\nn2", "n1-ib\nn2-ib", "n1\nrack7b", "rack7a\nrack7b"}) {
        EXPECT_TRUE(may_be_sister(parse_node_file(text), "n1", "n2")) << text;
        EXPECT_FALSE(may_be_sister(parse_node_file(text), "n1", "n1")) << text;
    }
    EXPECT_TRUE(may_be_sister({"n1.east", "n1.west"}, "n1", "n1"));
    EXPECT_TRUE(may_be_sister({}, "n1", "n1"));
    EXPECT_FALSE(may_be_sister({"n1"}, "n1", "n2"));
}

TEST(TorqueJobs, NameANodeByItsNameButNotByACountOrAProperty) {
    const auto names_sister = [](const char* asked, const Strings& nodes) {
        return names_node({"", "", "", "", "", "", true, nodes, asked}, "n1", "n2");
    };
    EXPECT_TRUE(names_sister("1:ppn=4+n2:ppn=4", {"n1", "n2"}));
    EXPECT_TRUE(names_sister("n2-ib+1", {"n1-ib", "n2-ib"}));
    EXPECT_TRUE(names_sister("rack7a+rack7b", {"rack7a.site", "rack7b.site"}));
    for (const char* asked : {"", "2", "2:n2", "n1+1", "gen2+gen2"}) {
        EXPECT_FALSE(names_sister(asked, {"n1", "n2"})) << asked;
    }
    EXPECT_TRUE(names_node({"", "", "", "", "", "", true, {"a", "b"}, "a+1"}, "n1", "n1"));
}

TEST(TorqueJobs, LearnFromARefusalWhatCouldLetThemRun) {
    const auto passed_on = [](Code code, bool expects_repair) {
        Finding finding{code};
        finding.severity = Severity::failure;
        finding.expects_repair = expects_repair;
        return prospect_in("job refused\n" + line_for(prospect_of({{}, Mode::strict}, {finding})));
    };
    EXPECT_EQ(passed_on(Code::no_adapter, true), Prospect::repair);
    EXPECT_EQ(passed_on(Code::no_adapter, false), Prospect::other_nodes);
    EXPECT_EQ(passed_on(Code::env_bad_gid, true), Prospect::none);
}

TEST(TorqueJobs, WaitLongerEachTimeAndForAWeekInAll) {
    EXPECT_EQ(minutes_to_wait(0), 5);
    EXPECT_EQ(minutes_to_wait(1), 10);
    EXPECT_EQ(minutes_to_wait(4), 60);
    EXPECT_EQ(minutes_to_wait(170), 60);
    EXPECT_EQ(minutes_to_wait(171), 0);
}

namespace {

ChildResult listing(const std::string& own, const std::string& other) {
    return {"n1-ib\n     status = opsys=linux,uname=Linux n1 6.1,state=free\n" + own +
                "\nn2-ib\n     status = uname=Linux n2 6.1\n" + other,
            0, ""};
}

const char* const in_service = "     state = free\n     note = new fan\n";
const char* const ours = "     state = down,offline\n     note = ib-preflight: port-down\n";

}  // namespace

TEST(Offlining, FindsTheNodeByItsHostNameAndKeepsItsNote) {
    EXPECT_EQ(arguments_to_set_offline({"n1", "port-down", {}, listing(in_service, "")}),
              "-o\n-N\nib-preflight: port-down (was: new fan)\nn1-ib");
    EXPECT_EQ(arguments_to_set_offline({"n", "port-down", {}, listing(in_service, "")}), "");
}

TEST(Offlining, CountsOnlyOurOwnNodesAndLeavesOneThatIsOffline) {
    const char* const offline = "     state = offline\n";
    EXPECT_NE(arguments_to_set_offline({"n1", "x", {}, listing(in_service, offline)}), "");
    EXPECT_EQ(arguments_to_set_offline({"n1", "x", {}, listing(in_service, ours)}), "");
    EXPECT_EQ(arguments_to_set_offline({"n1", "x", {}, listing(offline, "")}), "");
}

TEST(Offlining, IsTakenBackIfOthersFilledTheLimitMeanwhileOrCannotBeCounted) {
    Offlining steps{"n1", "port-down", {}, listing(in_service, ""), {}, listing(ours, "")};
    EXPECT_EQ(arguments_to_take_back(steps), "");
    for (const ChildResult& after : {listing(ours, ours), ChildResult{"", 1, "exited with 1"}}) {
        steps.after = after;
        EXPECT_EQ(arguments_to_take_back(steps), "-c\n-N\nnew fan\nn1-ib");
    }
}

TEST(RefusalFiles, HaveAPlainName) {
    TorqueJob job{"7[2].server", "", "", "../a b\n" + std::string(100, 'x'), "", "", true};
    EXPECT_EQ(refusal_prefix(job), ".._a_b_" + std::string(57, 'x') + ".ib-preflight.7[2].server.");
}

}  // namespace ibp::torque_test
