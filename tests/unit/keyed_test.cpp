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

}  // namespace ibp::keyed_test
