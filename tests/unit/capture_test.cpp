#include "model/capture.h"

#include "command.h"
#include "os/files.h"

namespace ibp::capture_test {

constexpr const char* stored = IBP_SOURCE "/tests/stored/1.1/capture.json";

TEST_F(Command, ACaptureIsJudgedAsItsNodeIsUnderAnySettings) {
    tree.add_port("mlx5_0", 1);
    tree.add_port("mlx5_1", 1, "1: DOWN");
    tree.add_port("irdma0", 1, "4: ACTIVE", "Ethernet");
    add_card("0000:82:00.0", "0x020700", "");
    tree.write("etc/hostname", "gpu07.example\n");
    const std::string site = tree.write("site.conf", "nodes=gpu07.example min_rate=800\n");
    const std::string capture =
        tree.write("capture", shell("ib-preflight capture --sysroot " + tree.path()).out);
    for (const std::string& flags :
         Strings{"", "--min-ports=3", "--link-layer=ethernet", "--ignore-devices=mlx5_0,0000:82:*",
                 "--config=" + site, "--format=json --fail=shm-low"}) {
        const Outcome direct = check(flags);
        const Outcome replayed = shell("cat " + capture + " | ib-preflight --from - " + flags);
        EXPECT_THAT(direct.out, HasSubstr("gpu07"));
        EXPECT_EQ(replayed.out, direct.out) << flags;
        EXPECT_EQ(replayed.status, direct.status) << flags;
    }
}

TEST(Captures, HoldOnlyTheVariablesThatAreJudgedAndThoseWhole) {
    const std::string value = "^" + std::string(5000, 'x');
    const json capture = json::parse(
        shell("TOKEN=secret NCCL_IB_HCA=" + value + " ib-preflight capture --probe=none").out);
    EXPECT_EQ(capture["facts"]["environment"], json({{"NCCL_IB_HCA", value}}));
    EXPECT_TRUE(capture["facts"]["survey"].is_object());
}

TEST(Captures, TheStoredOneOpensWhole) {
    const json original = json::parse(read_file(stored, max_capture_bytes).text);
    const json again = json::parse(write_capture(read_capture(original.dump()))).flatten();
    const json values = original.flatten();
    for (auto value = values.begin(); value != values.end(); ++value) {
        EXPECT_EQ(again.value(value.key(), json()), value.value()) << value.key();
    }
    const Outcome outcome =
        shell("ib-preflight --format=json --min-ports=4 --from " + shell_word(stored));
    Strings codes;
    const json report = json::parse(outcome.out);
    for (const json& finding : report.at("findings")) {
        if (finding["severity"] == "failure") codes.push_back(finding["code"]);
    }
    EXPECT_THAT(codes, ElementsAre("device-denied", "cgroup-limit", "driver-missing"));
}

TEST(Captures, WhatIsNoneGetsAMessageThatNamesTheCause) {
    const TempFolder folder;
    const std::string start = R"({"capture":1,"facts":{"survey":)";
    for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
             {"\n", "is empty"},
             {start, "is not one JSON object"},
             {start + "{}}}\n" + start + "{}}}", "is not one JSON object"},
             {std::string("\xff\xfe{\0", 4), "UTF-16"},
             {R"({"schema":1,"node":"n1"})", "is not what `ib-preflight capture` prints"},
             {R"({"capture":"1"})", "is not what `ib-preflight capture` prints"},
             {R"({"capture":2})", "later release"},
             {R"({"capture":1})", "it has no .facts.survey"},
             {start + R"({"adapters":[{"ports":[{"number":"1"}]}]}}})",
              ".facts.survey.adapters.ports.number is not a whole number"},
             {start + R"({"adapters":[)" + join(Strings(1025, "{}"), ",") + "]}}}",
              "more than 1024 devices"},
             {std::string(1 << 20, '['), "is not one JSON object"},
             {std::string(max_capture_bytes + 1, ' '), "larger than 8 MiB"},
         }) {
        const Outcome outcome = shell("ib-preflight --from " + folder.write("capture", text));
        EXPECT_EQ(outcome.status, 2) << cause;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
}

}  // namespace ibp::capture_test
