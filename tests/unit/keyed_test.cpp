#include "model/keyed.h"

#include "model/facts.h"
#include "support.h"

namespace ibp::keyed_test {

TEST(Keyed, KeepsAnyByteAsText) {
    Trial trial;
    for (int byte = 0; byte < 256; ++byte) trial.detail += static_cast<char>(byte);
    EXPECT_EQ(keyed::parse<Trial>(keyed::write(trial)).value().detail, printable(trial.detail));
    EXPECT_EQ(keyed::write(Strings{"", "a,"}), R"(["","a,"])");
}

TEST(Keyed, NamesEachMemberAndLeavesOutWhatIsEmpty) {
    EXPECT_EQ(keyed::write(RoceGid{3, "", true, "eth0"}),
              R"({"index":3,"v2":true,"interface":"eth0"})");
    EXPECT_EQ(keyed::write(IpNetwork()), "{}");
}

TEST(Keyed, KeepsTheKeysThatDifferFromTheirMembers) {
    Trial trial{Trial::State::failed, Step::cq};
    trial.error = 12;
    const std::string text = keyed::write(trial);
    EXPECT_EQ(text, R"({"state":"failed","step":"cq","nth":0,"amount":0,"pinned":0,"errno":12})");
    EXPECT_EQ(keyed::parse<Trial>(text).value().error, 12);
}

TEST(Keyed, KnowsTheFirstAndTheLastWordOfAnEnumAndNoOther) {
    EXPECT_EQ(from_name<Step>("queued"), Step::queued);
    EXPECT_EQ(from_name<Step>("close"), Step::close);
    EXPECT_EQ(name_of(Step::close), "close");
    for (const char* word : {"", " cq", "cq,", "clos"}) EXPECT_FALSE(from_name<Step>(word)) << word;
}

}  // namespace ibp::keyed_test
