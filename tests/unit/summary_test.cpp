#include <nlohmann/json.hpp>

#include "os/files.h"
#include "report/formats.h"
#include "summary/fleet.h"
#include "support.h"

namespace ibp {
namespace {

std::string report_of(const std::string& node, const Facts& facts) {
    return as_json({Plan(), facts, judge(facts, {}, true)}, node);
}

// Long enough for srun to cut, with spaces and brackets wherever it does.
Facts healthy() {
    Facts facts = node_with({good_adapter("mlx5_0")});
    facts.survey->adapters[0].hardware.firmware = "28.41";
    facts.survey->stale_entries.assign(10, {"/etc/dat.conf", join(Strings(60, "}]: \"\\"), " ")});
    return facts;
}

Facts dead() { return node_with({down_adapter("mlx5_0")}); }

Outcome summary(const std::string& input, const std::string& flags = "") {
    const TempFolder folder;
    return shell("ib-preflight summary " + flags + " <" + folder.write("input", input));
}

Strings cut_as_srun_does(const std::string& label, const std::string& report) {
    Strings lines;
    for (std::size_t at = 0; at + 1 < report.size(); at += 1024) {
        lines.push_back(label + split(report.substr(at, 1024), '\n')[0]);
    }
    return lines;
}

TEST(Summary, FoldsNodesPerFindingAndNamesThoseThatDiffer) {
    Facts slow = node_with({good_adapter("mlx5_0")});
    const std::string pattern = report_of("NODE", slow);
    slow.survey->adapters[0].ports[0].rate = 25'000;
    std::string input;
    for (int i = 1; i <= 10'000; ++i) {
        const std::string node = "n" + std::to_string(100'000 + i).substr(1);
        if (i == 17 || i == 200 || i == 201) {
            input += report_of(node, dead());
        } else {
            input += i == 4242 ? report_of(node, slow)
                               : std::string(pattern).replace(pattern.find("NODE"), 4, node);
        }
    }
    const Outcome outcome = summary(input, "--expect=n[00001-10001]");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out,
              "10001 nodes: 9997 pass, 3 fail, 0 unknown, 1 missing\n\n"
              "failure [port-down] n[00017,00200-00201]\n"
              "  mlx5_0:1 is DOWN (Polling), not ACTIVE\n"
              "  fix, by the administrator: check the cable and the switch port\n\n"
              "differs in Gb/s (25, not 100): n04242\n"
              "differs in usable ports (0, not 1): n[00017,00200-00201]\n\n"
              "did not answer: n10001\n\n"
              "--exclude='n[00017,00200-00201,10001]'\n");
}

TEST(Summary, NamesOtherFirmwareAndLinkLayers) {
    Facts other = node_with({good_adapter("mlx5_0", "Ethernet")});
    other.survey->adapters[0].hardware.firmware = "28.39";
    const Outcome outcome =
        summary(report_of("n1", healthy()) + report_of("n2", other) + report_of("n3", healthy()));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("differs in firmware (28.39, not 28.41): n2\ndiffers in "
                                       "link layer (Ethernet, not InfiniBand): n2\n"));
}

TEST(Summary, LabelsCutsAndStrayLinesChangeNothing) {
    const Strings reports{report_of("n1", healthy()), report_of("n2", healthy()),
                          report_of("n3", dead())};
    const auto result = [](const std::string& input, int skipped) {
        nlohmann::json all = nlohmann::json::parse(summary(input, "--format=json").out);
        EXPECT_EQ(all["skipped_lines"], skipped);
        all.erase("skipped_lines");
        return all;
    };
    const nlohmann::json clean = result(join(reports, ""), 0);
    ASSERT_EQ(clean["nodes"]["pass"], "n[1-2]");

    EXPECT_EQ(result("\ufeffn1: Welcome {all}\nn1: " + reports[0] + "\n\nn2.example: " +
                         reports[1] + "clush: n3: exited with exit code 1\nn3: " + reports[2],
                     2),
              clean);
    EXPECT_EQ(result("motd without a newline" + std::string(trim(reports[0])) + reports[1] +
                         "{\"other\":1}\n" + nlohmann::json::parse(reports[2]).dump(2),
                     2),
              clean);

    const Strings first = cut_as_srun_does(" 0: ", reports[0]);
    const Strings second = cut_as_srun_does("10: ", reports[1]);
    ASSERT_GT(first.size(), 4U);
    std::string mixed;
    for (std::size_t i = 0; i < first.size(); ++i) {
        mixed += first[i] + "\r\n" + second[i] + "\r\n" +
                 (i == 1 ? "srun: error: n3: task 2: Exited\r\n 0: a \"warning\" [x]\r\n" : "");
    }
    EXPECT_EQ(result(mixed + " 2: " + reports[2], 2), clean);
}

TEST(Summary, BannersWithBracketsAreStrayLinesToo) {
    const Strings pieces = cut_as_srun_does("0: ", report_of("n1", healthy()));
    const std::string coloured = "0: " + join(Strings(100, "\033[1m"), "x");
    const Outcome outcome = summary("0: {\n" + join(pieces, "\n" + coloured + "\n"));
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Summary, ExpectsShortNamesAndFullOnes) {
    const std::string input = report_of("n1.rack1", dead()) + report_of("m1", dead());
    EXPECT_THAT(summary(input, "--expect='n1.rack[1-3],n1,M1.example'").out,
                HasSubstr("did not answer: n1.rack[2-3]\n"));
}

TEST(Summary, KeepsCausesApartAndLongListsOfNotesShort) {
    Facts propagated = limited_to(Limit{0}, healthy());
    propagated.limits->origin.kind = Origin::propagation;
    std::string input =
        report_of("a1", propagated) + report_of("a2", limited_to(Limit{0}, healthy()));
    for (int i = 0; i < 98; ++i) input += report_of("n" + std::to_string(i) + "-ib", healthy());
    const std::string text = summary(input).out;
    for (const char* line :
         {"[memlock-low] a1\n", "[memlock-low] a2\n", "[dat-conf-stale] 100 nodes,"}) {
        EXPECT_THAT(text, HasSubstr(line));
    }
}

TEST(Summary, InATieTheSlowerNodeDiffers) {
    Facts slow = healthy();
    slow.survey->adapters[0].ports[0].rate = 25'000;
    EXPECT_THAT(summary(report_of("n1", healthy()) + report_of("n2", slow)).out,
                HasSubstr("(25, not 100): n2"));
}

TEST(Summary, ADoubtfulReportIsNeverAPass) {
    const std::string good = report_of("n1", healthy());
    const std::string second = report_of("n2", healthy());
    for (const auto& [input, word] : {
             std::pair<std::string, std::string>(second.substr(0, 2000) + "\n" + good,
                                                 "report cut short or damaged: n2"),
             {good + "7: " + second.substr(0, 15), "from no known node: 1 report"},
             {good + "n2: " + second.substr(0, 15), "report cut short or damaged: n2"},
             {good + "n2: {\nn2:   \"schema\": 1,\n", "report cut short or damaged: n2"},
             {good + R"({"schema":1,"node":"n2","verdict":"fine","findings":[]})",
              "report cut short or damaged: n2"},
             {good + R"({"schema":2,"node":"n2","verdict":"pass","findings":[]})",
              "later schema, which needs a newer ib-preflight: n2"},
             {good + good, "more than one report: n1"},
             {"", "no node's report was found"},
             {"n1: PASS, 1 usable port\n", "no node's report was found"},
         }) {
        const Outcome outcome = summary(input);
        EXPECT_EQ(outcome.status, 3) << word;
        EXPECT_THAT(outcome.out, HasSubstr(word));
    }
    EXPECT_EQ(summary(report_of("n1", dead()) + good).status, 1);
}

TEST(Summary, RefusesInputPastItsLimits) {
    const auto nested = [](std::size_t depth) {
        return R"({"schema":1,"node":"n1","verdict":"pass","findings":[],"x":)" +
               std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
    };
    EXPECT_EQ(summary(nested(64)).status, 0);
    EXPECT_EQ(summary(nested(65)).err,
              "ib-preflight: standard input: JSON is nested more than 64 deep\n");
    const Outcome endless = shell("ib-preflight summary /dev/zero");
    EXPECT_EQ(endless.status, 2);
    EXPECT_EQ(endless.err, "ib-preflight: /dev/zero: a line is longer than 1 MiB\n");
    EXPECT_THAT(summary("\xff\xfe{").err, HasSubstr("UTF-16"));
}

TEST(Summary, TextFromAReportStaysText) {
    const Outcome outcome = summary(
        R"({"schema":1,"node":"a\u001b'b","verdict":"fail","findings":[{"code":"\u0007","message":"\u009b"},7]})");
    EXPECT_THAT(outcome.out, HasSubstr(R"(--exclude='a\x1b'\''b')"));
    for (const std::string& line : split(outcome.out, '\n')) EXPECT_EQ(printable(line), line);
}

TEST(Fleets, AFindingBetweenNodesFailsTheFleetAndExcludesNoNode) {
    Fleet fleet;
    fleet.add_node("n1", {});
    fleet.add_node("n2", {});
    Finding finding = judge(dead(), {}, true).findings.at(0);
    finding.message = "n1 and n2 cannot reach each other";
    fleet.add_between({"n1", "n2"}, finding);
    EXPECT_THAT(fleet_as_text(fleet, false),
                StartsWith("2 nodes: 2 pass, 0 fail, 0 unknown; 1 finding between nodes\n\n"
                           "failure [port-down] n[1-2]\n  n1 and n2 cannot reach each other\n"));
    const nlohmann::json all = nlohmann::json::parse(fleet_as_json(fleet));
    EXPECT_EQ(all["verdict"], "fail");
    EXPECT_EQ(all["exclude"], "");

    fleet.add_node("n3", {finding});
    EXPECT_THAT(fleet_as_text(fleet, false), HasSubstr("\n--exclude=n3\n"));
}

// These files stand for what users have stored. They are never to be changed.
TEST(StoredFiles, OfRelease1StillOpenWhole) {
    const std::string folder = IBP_SOURCE "/tests/stored/1.0/";
    const Outcome outcome = shell("ib-preflight summary " + shell_word(folder + "reports.jsonl"));
    EXPECT_THAT(outcome.out,
                StartsWith("2 nodes: 1 pass, 1 fail, 0 unknown\n\nfailure [port-down] gpu02\n"));
    EXPECT_THAT(outcome.out, HasSubstr("differs in usable ports (7, not 8): gpu02\n"));
    const Configuration configuration =
        configured(read_file(folder + "ib-preflight.conf", most_file_bytes).text, "gpu02");
    EXPECT_THAT(configuration.problems, IsEmpty());
    EXPECT_EQ(configuration.sources.size(), 16U);
}

}  // namespace
}  // namespace ibp
