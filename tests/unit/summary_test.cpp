#include <unistd.h>

#include <nlohmann/json.hpp>

#include "fleet/sweep.h"
#include "model/finding_json.h"
#include "os/files.h"
#include "report/report.h"
#include "settings/hostlist.h"
#include "support.h"

namespace ibp::summary_test {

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

nlohmann::json summary_json(const std::string& input, const std::string& flags = "") {
    return nlohmann::json::parse(summary(input, "--format=json " + flags).out);
}

// "pass/fail/unknown/missing"
std::string nodes_in(const std::string& input, const std::string& flags = "") {
    const nlohmann::json nodes = summary_json(input, flags)["nodes"];
    return join({nodes["pass"], nodes["fail"], nodes["unknown"], nodes["missing"]}, "/");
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
              "  fix (administrator): check the cable and the switch port\n\n"
              "mode fix: n[00001-10000]\n"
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

Facts gpu_node(std::initializer_list<int> cards = {0, 1, 2, 3, 4, 5, 6, 7}) {
    std::vector<Adapter> adapters;
    for (const int card : cards) {
        Adapter& adapter =
            adapters.emplace_back(good_adapter("mlx5_" + std::to_string(card), "Ethernet"));
        adapter.hardware.firmware = "28.41";
        adapter.hardware.guid = "a088:c203:0:" + std::to_string(card);
        adapter.ports[0].rate = 400'000;
        adapter.ports[0].mtu = 9000;
    }
    return node_with(adapters);
}

std::string reports_of(const std::string& stem, int count, const Facts& facts) {
    const std::string pattern = report_of("NODE", facts);
    std::string reports;
    for (int i = 1; i <= count; ++i) {
        reports += std::string(pattern).replace(pattern.find("NODE"), 4, stem + std::to_string(i));
    }
    return reports;
}

TEST(Summary, ComparesANodeOnlyWithThoseNamedLikeIt) {
    const std::string fleet = reports_of("gpu", 500, gpu_node()) +
                              reports_of("cpu", 1500, node_with({good_adapter("mlx5_0")}));
    EXPECT_EQ(summary(fleet).out,
              "2000 nodes: 2000 pass, 0 fail, 0 unknown\n\nmode fix: cpu[1-1500],gpu[1-500]\n");

    Facts other_mtu = gpu_node();
    other_mtu.survey->adapters[5].ports[0].mtu = 1500;
    const std::string input = fleet + report_of("gpu501", gpu_node({0, 1, 2, 3, 4, 6, 7})) +
                              report_of("GPU0502.example", other_mtu) +
                              report_of("gpu503", gpu_node({0, 1, 2, 8, 4, 5, 6, 7})) +
                              report_of("login1", gpu_node({0, 1}));
    const Outcome outcome = summary(input);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out,
              "2004 nodes: 2004 pass, 0 fail, 0 unknown\n\n"
              "mode fix: GPU0502.example,cpu[1-1500],gpu[1-501,503],login1\n"
              "differs in MTU (1500+9000, not 9000): GPU0502.example\n"
              "differs in port names (mlx5_8:1, not mlx5_3:1): gpu503\n"
              "differs in usable ports (7, not 8): gpu501\n");
}

TEST(Summary, TheUsualNamesAreThoseOfNodesWithTheUsualNumberOfPorts) {
    const std::string input =
        reports_of("n1", 3, gpu_node({0})) + reports_of("n2", 2, gpu_node({0, 1})) +
        report_of("n31", gpu_node({0, 2})) + report_of("n32", gpu_node({0, 3}));
    EXPECT_EQ(
        summary_json(input)["differences"].dump(),
        R"([{"in":"port_names","nodes":"n31","usual":"mlx5_0:1+mlx5_1:1","value":"mlx5_0:1+mlx5_2:1"},)"
        R"({"in":"port_names","nodes":"n32","usual":"mlx5_0:1+mlx5_1:1","value":"mlx5_0:1+mlx5_3:1"},)"
        R"({"in":"usable_ports","nodes":"n[11-13]","usual":"2","value":"1"}])");
}

TEST(Summary, AReportDoesNotDifferForKeysThatItLacks) {
    nlohmann::json old = nlohmann::json::parse(report_of("n0", gpu_node()));
    for (nlohmann::json& adapter : old["adapters"]) ASSERT_EQ(adapter["ports"][0].erase("mtu"), 1U);
    EXPECT_EQ(summary(old.dump() + "\n" + reports_of("n", 2, gpu_node())).out,
              "3 nodes: 3 pass, 0 fail, 0 unknown\n\nmode fix: n[0-2]\n");
}

TEST(Summary, ShowsWhatIsInForceOnEachNode) {
    const auto report = [](const std::string& node, const std::string& settings) {
        const Configuration configuration = configured(settings);
        return as_json({{configuration}, gpu_node(), judge(gpu_node(), configuration, true)}, node);
    };
    const std::string input = report("n1", "mode=strict") +
                              report("n2", "MODE = strict timeout=5s") + report("n3", "mode=off") +
                              report("n4", "mode=strict requeue=0") +
                              replaced(report("n5", "mode=strict"), IBP_VERSION, "0.9");
    const nlohmann::json all = summary_json(input);
    Strings differences;
    for (const nlohmann::json& entry : all["differences"]) {
        differences.push_back(entry["in"].get<std::string>() + " " +
                              entry["nodes"].get<std::string>());
    }
    EXPECT_THAT(differences, testing::UnorderedElementsAre("mode n3", "settings_digest n3",
                                                           "settings_digest n4", "version n5"));
    EXPECT_EQ(all["modes"].dump(), R"({"off":"n3","strict":"n[1-2,4-5]"})");
}

TEST(Summary, KeepsEachFailingNodesCardsAndNoSpareOnes) {
    Facts facts = node_with({down_adapter("mlx5_1"), good_adapter("mlx5_10", "Ethernet")});
    facts.depth = Depth::full;
    facts.survey->adapters[1].hardware.guid = "a088:c203:0:ff";
    std::string input;
    for (int node = 40; node > 0; --node) {
        facts.survey->adapters[0].hardware.guid = "a088:c203:0:" + std::to_string(node);
        facts.survey->adapters[0].slot = "4";
        input += "n" + std::to_string(node) + ": " + report_of("localhost", facts);
    }
    facts.survey->adapters[1].ports[0].link_layer = "InfiniBand";
    input += report_of("n41", facts);

    const std::string text = summary(input).out;
    EXPECT_THAT(text, HasSubstr("cards with a finding:\n"
                                "  n1 mlx5_1: slot 4, GUID a088:c203:0:1, probe full\n"
                                "  n2 mlx5_1: slot 4, GUID a088:c203:0:2, probe full\n"));
    EXPECT_THAT(text, HasSubstr("  and 8 other cards, which --format=json lists\n"));
    const nlohmann::json cards = summary_json(input)["cards"];
    ASSERT_EQ(cards.size(), 40U);
    EXPECT_EQ(join({cards[39]["node"], cards[39]["name"], cards[39]["guid"]}, " "),
              "n40 mlx5_1 a088:c203:0:40");
    EXPECT_EQ(cards[39].at("model"), nullptr);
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

TEST(Summary, EveryExpectCountsAndAnEmptyOneIsAMistake) {
    const std::string input = report_of("n1", healthy());
    EXPECT_EQ(nodes_in(input, "--expect 'gpu[1-2]' --expect=$'n1\\nn2' -"), "n1///gpu[1-2],n2");
    for (const char* flags : {"--expect ''", "--expect= n1", "--expect=n1 --expect ' '",
                              "--expect=,", "--expect='a[1-600000]' --expect='b[1-600000]'"}) {
        const Outcome outcome = summary(input, flags);
        EXPECT_EQ(outcome.status, 2) << flags;
        EXPECT_THAT(outcome.err, HasSubstr("--expect takes")) << flags;
    }
}

TEST(Summary, HostsThatShareAShortNameStayApart) {
    const std::string good = report_of("n1", healthy());
    const std::string both = "--expect=n1.a,n1.b";
    EXPECT_EQ(nodes_in("n1.a: " + good, both), "n1.a///n1.b");
    EXPECT_EQ(nodes_in(good, both), "n1///n1.a,n1.b");
    EXPECT_EQ(nodes_in("n1.a: " + good, "--expect=n1.b"), "n1.a///n1.b");
    EXPECT_EQ(nodes_in("n1.a: " + good + "n1.b: " + report_of("n1", dead())), "n1.a/n1.b//");
    EXPECT_EQ(nodes_in("n1.a: " + good + "n1.b: Killed\n"), "n1.a///n1.b");
    EXPECT_EQ(nodes_in("n1.a: " + good, "--expect=n1.a"), "n1///");
    EXPECT_EQ(nodes_in("n1.a: " + good + good), "//n1/");
}

TEST(Summary, ALabelNamesItsNode) {
    const std::string bad = report_of("ip17", dead());
    EXPECT_EQ(nodes_in("gpu-1: " + bad), "/gpu-1//");
    EXPECT_EQ(nodes_in("gpu-1: " + bad, "--expect=gpu-1"), "/gpu-1//");
    EXPECT_EQ(nodes_in("gpu-1: " + bad + "clush: gpu-1: exited with exit code 1", "--expect=ip17"),
              "/ip17//");
    EXPECT_EQ(nodes_in("a1: " + bad + "a2: " + bad), "/a[1-2]//");
    EXPECT_EQ(nodes_in("192.0.2.1: " + bad), "/ip17//");
    EXPECT_EQ(nodes_in("192.0.2.1: " + bad, "--expect='192.0.2.[1-2]'"), "/192.0.2.1//192.0.2.2");
    EXPECT_EQ(nodes_in("head: " + bad + "head: " + report_of("ip18", healthy())), "ip18/ip17//");
}

TEST(Summary, AnErrorInPlaceOfAReportIsAMissingNode) {
    const std::string good = report_of("n1", healthy());
    for (const std::string& input : {
             "n1: " + good + "n2: bash: ib-preflight: command not found\n",
             good + "n2: Killed\n",
             "n1.example: " + good + "n2.example: Killed\n",
             "n1: " + good + "clush: n2: command timeout\n",
             "n1: " + good + "pdsh@head: n2: ssh exited with exit code 255\n",
             "0: " + good + "srun: error: n[1-2]: tasks 0-1: Killed\n",
         }) {
        EXPECT_EQ(nodes_in(input), "n1///n2") << input.substr(good.size());
    }
    const Outcome outcome =
        summary("n1: " + good +
                "login: hello\nlogin: no route\nclush: login,n2 (2): exited with exit code 255");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out,
                HasSubstr("did not answer: login,n2\n  on n2: exited with exit code 255\n"
                          "  on login: no route\n"));
    const Outcome task = summary("0: " + good + "1: execve(): ib-preflight: No such file\n");
    EXPECT_EQ(task.status, 3);
    EXPECT_THAT(task.out, HasSubstr("no report from task 1\n"));
}

TEST(Summary, ALineThatOnlyLooksLabelledIsNoNode) {
    const std::string good = report_of("n1", healthy());
    const std::string noise =
        "Last login: today\nWarning: added a key\nsrun: job 7 queued and waiting for resources\n"
        "srun: error: PMK_KVS_Barrier: task count inconsistent\nclush: 1/2\nn1: hello\n";
    EXPECT_EQ(summary(noise + "n1: " + good).status, 0);
    EXPECT_EQ(summary(noise + "eth0: up\n2026: a year\n" + good).status, 0);
}

TEST(Summary, AFileWithoutAReportIsNoPass) {
    const TempFolder folder;
    const std::string command =
        "ib-preflight summary " + folder.write("n1.json", report_of("n1", healthy())) + " ";
    EXPECT_EQ(shell(command + folder.write("n1.err", "")).status, 0);
    const Outcome named = shell(command + folder.write("n2.json", ""));
    EXPECT_EQ(named.status, 3);
    EXPECT_THAT(named.out, HasSubstr("--exclude=n2\n"));
    const Outcome unnamed = shell(command + folder.write("rack.txt", "no route to host\n"));
    EXPECT_EQ(unnamed.status, 3);
    EXPECT_THAT(unnamed.out, HasSubstr("no report from " + folder.path() + "/rack.txt\n"));
}

TEST(Summary, AReportThatIsCutAnywhereHidesNoOther) {
    const auto forms = [](const std::string& report) {
        return Strings{report, nlohmann::ordered_json::parse(report).dump(2) + "\n",
                       nlohmann::json::parse(report).dump() + "\n",
                       nlohmann::json::parse(report).dump(2) + "\n"};
    };
    for (const std::string& first : forms(report_of("n1", node_with({good_adapter("mlx5_0")})))) {
        for (const std::string& second : forms(report_of("n2", dead()))) {
            for (std::size_t size = 16; size + 3 < first.size(); size += 7) {
                Sweep sweep;
                ReportAssembler assembler(sweep);
                assembler.feed(first.substr(0, size) + "\n" + second);
                assembler.end_of_file();
                const Fleet fleet = sweep.fleet({"n2"});
                ASSERT_EQ(fleet.verdict(), Verdict::fail) << first.substr(0, size) << "\n"
                                                          << second;
                ASSERT_EQ(fleet.verdicts.size() + fleet.nameless, 2U) << first.substr(0, size);
            }
        }
    }
    const std::string indented = forms(report_of("n2", dead()))[1];
    EXPECT_EQ(nodes_in(forms(report_of("n1", healthy()))[1].substr(0, 40) + indented), "/n2/n1/");
}

TEST(Summary, ReadsAnArrayOfAnyLength) {
    const std::string report = report_of("n", healthy());
    const auto array_of = [](auto one) {
        auto all = one.array();
        for (int i = 1; i <= 400; ++i) {
            one["node"] = "n" + std::to_string(i);
            all.push_back(one);
        }
        return all;
    };
    const auto plain = array_of(nlohmann::ordered_json::parse(report));
    const auto sorted = array_of(nlohmann::json::parse(report));
    ASSERT_GT(plain.dump().size(), 1U << 20);
    for (const std::string& input : {plain.dump(), plain.dump(2), sorted.dump(), sorted.dump(2)}) {
        const nlohmann::json all = summary_json(input);
        EXPECT_EQ(all["nodes"]["pass"], "n[1-400]");
        EXPECT_EQ(all["verdict"], "pass");
        EXPECT_EQ(all["skipped_lines"], 0);
    }
}

TEST(Summary, EachNodeKeepsItsPorts) {
    const std::string input = report_of("n1", node_with({down_adapter("a")})) +
                              report_of("n2", node_with({down_adapter("b")})) +
                              report_of("n3", node_with({down_adapter("a"), down_adapter("b")}));
    const nlohmann::json finding = summary_json(input)["findings"][0];
    EXPECT_EQ(finding["subjects"].dump(),
              R"([{"nodes":"n[1,3]","subject":"a:1"},{"nodes":"n[2-3]","subject":"b:1"}])");
    EXPECT_THAT(finding["message"], StartsWith("on n1: a:1 is DOWN"));
    for (const char* line : {"  on n1: a:1 is", "  on n2: b:1 is", "  on n3: a:1, b:1 are"}) {
        EXPECT_THAT(summary(input).out, HasSubstr(line));
    }

    std::string many;
    for (const char c : decimal_digits) {
        many += report_of({'n', c}, node_with({down_adapter({'a', c})}));
    }
    EXPECT_THAT(summary(many).out, HasSubstr("  and 2 other messages\n  a0:1 on n0\n"));
    EXPECT_THAT(summary(many).out, HasSubstr("  a9:1 on n9\n"));
}

TEST(Summary, FoldsMoreForPeopleThanForSlurm) {
    const std::string input = report_of("n1-ib", dead()) + report_of("n2-ib", dead());
    EXPECT_THAT(summary(input).out, HasSubstr("[port-down] n[1-2]-ib\n"));
    EXPECT_THAT(summary(input).out, HasSubstr("--exclude=n1-ib,n2-ib\n"));
    EXPECT_EQ(summary_json(input)["findings"][0]["nodes"], "n1-ib,n2-ib");
}

TEST(Summary, KeepsCausesApartAndLongListsOfNotesShort) {
    Facts propagated = limited_to(Limit{0}, healthy());
    propagated.limits->origin.kind = Origin::propagation;
    std::string input =
        report_of("a1", propagated) + report_of("a2", limited_to(Limit{0}, healthy()));
    for (std::size_t i = 0; i < 98; ++i) {
        input += report_of(std::string(i % 10 + 1, 'n') + std::string(i / 10 + 1, 'x'), healthy());
    }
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

Finding unloaded(const std::string& module, const std::string& guid) {
    Finding finding{Code::driver_missing,
                    {Subject::adapters, {"a"}},
                    "no driver",
                    by_administrator("load the module", {"modprobe " + module}),
                    module + " is absent"};
    finding.cards = {{"a", "", "", "", "", guid, ""}};
    return finding;
}

// Each in its JSON form, once for each node that it blames.
Strings forms_of(const Findings& findings) {
    Strings forms;
    for (Finding finding : findings) {
        for (const std::string& node :
             finding.blames_nodes ? hosts_in(finding.nodes) : Strings{finding.nodes}) {
            finding.nodes = node;
            forms.push_back(write_form(finding));
        }
    }
    std::sort(forms.begin(), forms.end());
    return forms;
}

TEST(Fleets, EveryFindingComesBackWholeAndSummaryReadsItsOwnReport) {
    Finding later{Code::unrecognised, {}, "news", by_user("read it"), "", Severity::note};
    later.later_code = "of-a-later-release";
    Finding other_note = later;
    other_note.cause = "time";
    Findings all{
        unloaded("x", "1"), unloaded("x", "1"), unloaded("x", "2"), unloaded("y", "3"), later,
        other_note};
    Fleet fleet;
    for (std::size_t i = 0; i < all.size(); ++i) {
        fleet.add_node("n" + std::to_string(i), {all[i]});
        all[i].nodes = "n" + std::to_string(i);
    }
    all.push_back(
        {Code::link_mtu, {}, "too small", {}, "a switch", Severity::failure, "n[4-5]", false});
    fleet.add_between({"n4", "n5"}, all.back());
    fleet.missing = {"n9"};

    const std::string report = fleet_as_json(fleet);
    const nlohmann::json parsed = nlohmann::json::parse(report);
    EXPECT_EQ(forms_of(findings_in_report(parsed)), forms_of(all));
    EXPECT_EQ(summary_json(report), parsed);
    EXPECT_EQ(summary_json(parsed.dump(2)), parsed);
    EXPECT_EQ(summary_json(join(cut_as_srun_does("0: ", report), "\n")), parsed);
    EXPECT_THAT(summary(report).out,
                HasSubstr("failure [driver-missing] n[0-2]\n  no driver\n  cause: x is absent\n"
                          "  fix (administrator): load the module\n      modprobe x\n"
                          "failure [driver-missing] n3\n  no driver\n  cause: y is absent\n"));
    EXPECT_THAT(summary(report).out, HasSubstr("  n2 a: GUID 2\n"));
    EXPECT_EQ(summary(report.substr(0, 200) + "\n" + report_of("m1", healthy())).status, 3);
}

TEST(Fleets, ManyCausesOfOneCodeKeepTheTextShort) {
    Fleet fleet;
    for (int i = 1000; i < 4000; ++i) {
        fleet.add_node("n" + std::to_string(i), {unloaded("m" + std::to_string(i), "1")});
    }
    const std::string text = fleet_as_text(fleet, false);
    EXPECT_LT(text.size(), 5000U);
    EXPECT_THAT(text, HasSubstr("also driver-missing on n[1016-3999], with other causes"));
    const std::string report = fleet_as_json(fleet);
    ASSERT_GT(report.size(), 1U << 20);
    EXPECT_EQ(summary_json(report)["findings"][2999]["command"], "modprobe m3999");
}

TEST(Fleets, ATestWithoutResultsDoesNotAskForOtherInput) {
    Fleet fleet;
    fleet.add_between({}, {Code::peer_silent, {}, "srun failed"});
    EXPECT_THAT(fleet_as_text(fleet, false),
                StartsWith("the test gave no result for any node\n\nunknown [peer-silent]\n"));
    EXPECT_EQ(summary(fleet_as_json(fleet)).out, fleet_as_text(fleet, false));
}

TEST(Summary, KeepsTheVerdictOfAnEarlierSummaryAndBoundsItsLists) {
    const std::string good = report_of("n1", healthy());
    const Outcome outcome = summary(summary_json(good + R"({"schema":1,"no)").dump());
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, HasSubstr("in the input has the verdict unknown"));
    EXPECT_EQ(summary(summary_json(good).dump()).status, 0);
    EXPECT_THAT(
        summary(R"({"schema":1,"verdict":"pass","findings":[],"nodes":{"pass":"n[1-2000000]"}})")
            .err,
        HasSubstr("more than a million names"));
}

TEST(Input, RootOpensItAndIsNoLongerRootWhileItReads) {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    const TempFolder folder;
    folder.write("secret", report_of("n1", dead()));
    for (const std::string command : {"summary", "explain"}) {
        // The pipe holds less than is written, so the command is reading when `head` ends.
        const Outcome outcome =
            shell("cd " + folder.path() +
                  "; chmod 600 secret; rm -f pipe; mkfifo -m 600 pipe; ib-preflight " + command +
                  " secret pipe & { yes '' | head -c 200000; grep -E '^(Uid|CapEff)' "
                  "/proc/$!/status >&2; } >pipe; wait");
        EXPECT_THAT(outcome.out, HasSubstr("[port-down] n1")) << command;
        EXPECT_THAT(outcome.err, HasSubstr("CapEff:\t0000000000000000")) << command;
        EXPECT_THAT(outcome.err, HasSubstr("Uid:\t65534\t65534\t65534")) << command;
    }
}

TEST(Input, WaitsForEachFifosWriterInTurn) {
    const TempFolder folder;
    folder.write("1", report_of("n1", healthy()));
    folder.write("2", report_of("n2", healthy()));
    EXPECT_THAT(shell("cd " + folder.path() +
                      "; mkfifo a b; timeout 20 ib-preflight summary a b & "
                      "sleep 0.2; timeout 20 cp 1 a; sleep 0.2; timeout 20 cp 2 b; wait")
                    .out,
                StartsWith("2 nodes: 2 pass"));
}

TEST(Input, MayBeMoreFilesThanTheSoftLimitAllows) {
    const TempFolder folder;
    for (int i = 0; i < 50; ++i) {
        folder.write(std::to_string(i), report_of("n" + std::to_string(i), healthy()));
    }
    const std::string there = "cd " + folder.path() + "; ";
    EXPECT_THAT(shell(there + "ulimit -Sn 20; ib-preflight summary *").out,
                StartsWith("50 nodes: 50 pass"));
    if (geteuid() != 0) return;
    // Whether root may pass the hard limit depends on its capabilities.
    const Outcome outcome = shell(there + "ulimit -n 20; ib-preflight summary *");
    EXPECT_THAT(outcome.out + outcome.err,
                HasSubstr(outcome.status == 0 ? "50 nodes: 50 pass" : "too many files for root"));
}

// These files stand for what users have stored. They are never to be changed.
TEST(StoredFiles, OfRelease1StillOpenWhole) {
    const std::string folder = IBP_SOURCE "/tests/stored/1.0/";
    const Outcome outcome = shell("ib-preflight summary " + shell_word(folder + "reports.jsonl"));
    EXPECT_THAT(outcome.out,
                StartsWith("2 nodes: 1 pass, 1 fail, 0 unknown\n\nfailure [port-down] gpu02\n"));
    EXPECT_THAT(outcome.out, HasSubstr("differs in usable ports (7, not 8): gpu02\n"));
    const Configuration configuration =
        configured(read_file(folder + "ib-preflight.conf", max_file_bytes).text, "gpu02");
    EXPECT_THAT(configuration.problems, IsEmpty());
    EXPECT_EQ(configuration.sources.size(), 16U);
}

TEST(StoredFiles, ReportsOfSeveralReleasesFoldTogether) {
    const std::string folder = shell_word(IBP_SOURCE "/tests/stored");
    const Outcome outcome =
        shell("cd " + folder + "; ib-preflight summary 1.0/reports.jsonl 1.1/reports.jsonl");
    EXPECT_EQ(outcome.out,
              "4 nodes: 2 pass, 2 fail, 0 unknown\n\n"
              "failure [port-down] gpu[02,04]\n"
              "  mlx5_3:1 is DOWN (Polling), not ACTIVE\n"
              "  fix (administrator): check the cable and the switch port\n\n"
              "cards with a finding:\n"
              "  gpu02 mlx5_3: firmware 28.39.1002\n"
              "  gpu04 mlx5_3: model MT4129, board MT_0000000838, PCI 0000:5e:00.0, slot 4,\n"
              "    GUID a088:c203:0004:0003, firmware 28.39.1002, probe none\n\n"
              "differs in usable ports (7, not 8): gpu[02,04]\n\n"
              "--exclude='gpu[02,04]'\n");
}

}  // namespace ibp::summary_test
