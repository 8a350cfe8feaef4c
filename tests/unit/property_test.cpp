#include <random>

#include "probe/reply.h"
#include "properties.h"
#include "support.h"

namespace ibp::property_test {

TEST(Parsers, HoldTheirPropertiesOnSeededInput) {
    for (const Property& property : properties()) {
        std::mt19937 random(1);
        for (int round = 0; round < 2000; ++round) {
            std::string bytes;
            for (auto count = random() % (round % 2 == 0 ? 5 : 20); count > 0; --count) {
                bytes += random() % 16 == 0 ? std::string(1, static_cast<char>(random()))
                                            : property.pieces[random() % property.pieces.size()];
            }
            ASSERT_NO_THROW(property.check(bytes)) << property.name << ": " << printable(bytes);
        }
    }
}

TEST(ProbeReplies, KeepWhatCameBeforeACut) {
    const std::string reply = R"({"adapters":[{"name":"a\tb"}],"later_key":1})"
                              "\n"
                              R"({"adapter":0,"trial":{"step":"cq"}})"
                              "\n"
                              R"({"stage":"finished"})"
                              "\n";
    EXPECT_TRUE(decode(reply).finished());
    const Survey cut = decode(reply.substr(0, reply.size() - 1));
    EXPECT_FALSE(cut.finished());
    EXPECT_EQ(cut.adapters.at(0).name, R"(a\x09b)");
    EXPECT_EQ(cut.adapters.at(0).trial.step, Step::cq);

    const Survey damaged = decode("{\"adapter\":0,\"tri\n" + reply);
    EXPECT_FALSE(damaged.finished());
    EXPECT_THAT(damaged.failure, HasSubstr("damaged"));
}

}  // namespace ibp::property_test
