#include <functional>
#include <nlohmann/json.hpp>
#include <random>

#include "explain/diagnosis.h"
#include "explain/lines.h"
#include "explain/scanner.h"
#include "os/files.h"
#include "settings/hostlist.h"
#include "support.h"

namespace ibp::explain::explain_test {

struct StoredLog {
    std::string title;
    Strings causes = {};
    Strings lines = {};
};

std::vector<StoredLog> stored_logs() {
    std::vector<StoredLog> logs;
    for (const std::string& line :
         lines_of(read_file(IBP_SOURCE "/tests/stored/logs.txt", max_file_bytes).text)) {
        if (starts_with(line, "=== ")) {
            logs.push_back({line.substr(4)});
        } else if (starts_with(line, "--> ")) {
            logs.back().causes.push_back(line.substr(4));
        } else if (!logs.empty()) {
            logs.back().lines.push_back(line);
        }
    }
    return logs;
}

Diagnosis diagnosis_of(const Strings& files) {
    Scanner scanner;
    for (const std::string& bytes : files) {
        scanner.feed(bytes);
        scanner.end_of_file();
    }
    return diagnose(scanner.evidence());
}

// Each as "code nodes".
Strings causes_in(const Strings& files) {
    Strings causes;
    for (const LikelyCause& cause : diagnosis_of(files).causes) {
        causes.emplace_back(trim(name_of(cause.code) + " " + fold_hosts(cause.nodes)));
    }
    return causes;
}

std::string refused_memory(const std::string& host) {
    return host +
           ":7:9 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory\n";
}

const std::string no_answer = "[n2:33:0:33] ib_mlx5_log.c:171 Transport retry count exceeded\n";

void expect_stored_causes(const std::function<std::string(const std::string&)>& dress) {
    const std::vector<StoredLog> logs = stored_logs();
    ASSERT_GT(logs.size(), 30U);
    for (const StoredLog& log : logs) {
        std::string bytes;
        for (const std::string& line : log.lines) bytes += dress(line);
        EXPECT_EQ(causes_in({bytes}), log.causes) << log.title << ", as " << printable(dress("x"));
    }
}

TEST(Explain, GivesEachStoredLogItsCausesAndNodes) {
    expect_stored_causes([](const std::string& line) { return line + "\n"; });
}

TEST(Explain, LooksPastLaunchersPrefixesAndTimestamps) {
    for (const std::string prefix :
         {" 12: ", "[1,12]<stderr>:", "[default3]:[rank12]: ", "2025-03-01T10:00:00.123456789Z ",
          "2025-03-01T10:00:00.1Z stderr F ", "[2025-03-01 10:00:00] ", "(Worker pid=77) "}) {
        expect_stored_causes([&](const std::string& line) { return prefix + line + "\n"; });
    }
}

TEST(Explain, ReadsLogsAsTheyAreSaved) {
    expect_stored_causes([](const std::string& line) { return line + "\r\n"; });
    expect_stored_causes([](const std::string& line) { return " 40%|##  | 4/10\r" + line + "\n"; });
    expect_stored_causes([](const std::string& line) {
        return "\033[1;31m" + join(split(line, ' '), "\033[0m \033[K") + "\n";
    });
    expect_stored_causes(
        [](const std::string& line) { return join(split(line, ' '), "\u00a0") + "\n"; });
    expect_stored_causes([](const std::string& line) {
        std::string utf16;
        for (const char c : line + "\r\n") utf16 += {c, '\0'};
        return utf16;
    });
    std::mt19937 random(1);
    expect_stored_causes([&](const std::string& line) {
        std::string junk(200, '\0');
        for (char& c : junk) c = static_cast<char>(random());
        return junk + "\n" + line + "\n";
    });
}

TEST(Explain, ReadsALogInsideJsonAsItsText) {
    using nlohmann::json;
    // Docker's, whose encoder also escapes the angle brackets.
    expect_stored_causes([](const std::string& line) {
        const std::string record = json{{"log", line + "\n"}, {"stream", "stderr"}}.dump();
        return replaced(replaced(record, "<", "\\u003c"), ">", "\\u003e") + "\n";
    });
    const std::string steps = join(Strings(9000, "a step\n"), "");
    for (const StoredLog& log : stored_logs()) {
        const json whole{{"job", 7}, {"output", steps + "\033[0m" + join(log.lines, "\n")}};
        EXPECT_EQ(causes_in({whole.dump(2)}), log.causes) << log.title;
    }
    const auto inside = [](const std::string& text) { return json{{"output", text}}.dump(); };
    EXPECT_THAT(causes_in({inside("OSError: busy\n" + steps + no_answer)}),
                ElementsAre("link-unreachable n2"));
    EXPECT_EQ(diagnosis_of({"\n" + inside(steps + no_answer)}).causes.at(0).line.number, 2U);
}

TEST(Explain, FindsAFragmentWhereverALongLineIsCut) {
    for (std::size_t before = LineCutter::max_line - 100; before < LineCutter::max_line;
         before += 7) {
        const Diagnosis diagnosis =
            diagnosis_of({std::string(before, '#') + refused_memory("n1") + no_answer});
        ASSERT_EQ(diagnosis.causes.size(), 1U);
        EXPECT_THAT(diagnosis.causes[0].nodes, ElementsAre("n1"));
        EXPECT_THAT(diagnosis.causes[0].line.text, HasSubstr("Cannot allocate memory"));
        EXPECT_LT(diagnosis.causes[0].line.text.size(), 500U);
    }
}

TEST(Explain, TakesTheHostFromALabelOnlyWhereTheLibraryGivesNone) {
    EXPECT_THAT(causes_in({"n7: cannot create cq"}), ElementsAre("memlock-low n7"));
    EXPECT_THAT(causes_in({"[pod/w-3/main] cannot create cq"}), ElementsAre("memlock-low w-3"));
    EXPECT_THAT(causes_in({"n7: " + refused_memory("n8")}), ElementsAre("memlock-low n8"));
    EXPECT_THAT(causes_in({"python3: cannot create cq"}), ElementsAre("memlock-low"));
}

TEST(Explain, TellsRanksApartThatShareALine) {
    EXPECT_THAT(causes_in({"n1:7:9 [0] NCCL INFO Connected all rings " + refused_memory("n2")}),
                ElementsAre("memlock-low n2"));
}

TEST(Explain, ADeadRankInOneFileExplainsSilenceInAnother) {
    EXPECT_THAT(causes_in({no_answer}), ElementsAre("link-unreachable n2"));
    EXPECT_THAT(causes_in({no_answer, "Segmentation fault\n"}), IsEmpty());
    // Every rank ends after a fault, and files have no common order.
    EXPECT_THAT(causes_in({"task 0: Killed\n", no_answer}), ElementsAre("link-unreachable n2"));
}

TEST(Explain, AnExceptionThatTheJobLongOutlivedHidesNothing) {
    const std::string exception = "OSError: the server is busy\n";
    const std::string steps = join(Strings(1001, "a step\n"), "");
    EXPECT_THAT(causes_in({exception + steps + no_answer}), ElementsAre("link-unreachable n2"));
    EXPECT_THAT(causes_in({exception + steps + exception + no_answer}), IsEmpty());
    EXPECT_THAT(causes_in({exception + no_answer + steps + no_answer}), IsEmpty());
}

TEST(Explain, NeverClearsTheNetworkOnAnErrorOfRdmaThatIsNotInTheTable) {
    for (const std::string error : {
             "n1:7:9 [0] NCCL WARN NET/IB : the moon is in the wrong phase",
             "n1:7:9 [0] NCCL WARN NET/OFI Rail 3 is sulking",
             "n1:7:9 [0] NCCL WARN Call to ibv_polish_wq failed with error Bad message",
             "[1.5] [n1:7 :0] rc_iface.c:9 UCX  ERROR the window is ajar",
             "[1.5] [n1:7 :0] wireup.c:9 UCX  ERROR lane 2 of mlx5_3:1 has wandered off",
             "/src/transport/ibrc/ibrc.cpp:12: non-zero status: 99 the ring is square",
             "/src/transport/ibgda/ibgda.cpp:12: NULL value for the knocker",
             "E0101 10:00:00.1 77 rdma_endpoint.cpp:9] Failed to tie the knot",
             "E0101 10:00:00.1 77 libfabric_rail.cpp:9] fi_whistle failed on rail 2",
             "[n1][[5,1],0][btl_openib_async.c:9:watch] error watching the pot",
             "libfabric:7:1::efa:cq:efa_stir():9<warn> Unable to stir",
             "n1.77PSM2 could not count its spoons",
             "store: rdma_resolve_addr: connection refused",
             "RuntimeError: the RDMA write was rejected",
         }) {
        for (const std::string ending : {"", "RuntimeError: no\n", "Segmentation fault\n",
                                         "task 0: Exited with exit code 1\n"}) {
            const Diagnosis diagnosis = diagnosis_of({"a step\n" + error + "\n" + ending});
            ASSERT_EQ(diagnosis.causes.size(), 1U) << error << ending;
            EXPECT_EQ(diagnosis.causes[0].code, Code::rdma_error) << error;
            EXPECT_EQ(diagnosis.causes[0].line.text, error);
        }
        EXPECT_THAT(causes_in({error + "\n" + refused_memory("n2")}),
                    ElementsAre("memlock-low n2"));
        const std::string text = as_text(diagnosis_of({"CUDA out of memory\n" + error}), {}, false);
        EXPECT_THAT(text, StartsWith("this log shows no cause, and does not rule RDMA out"));
        EXPECT_THAT(text, HasSubstr(error));
    }
}

TEST(Explain, AnUnknownErrorThatTheJobOutlivedHidesNoOther) {
    const std::string early = "ibv_early failed\n" + join(Strings(1001, "a step\n"), "");
    EXPECT_THAT(causes_in({early + "Segmentation fault\n" + no_answer}), IsEmpty());
    EXPECT_EQ(diagnosis_of({early + "ibv_late failed\nRuntimeError: no\n"}).causes.at(0).line.text,
              "ibv_late failed");
}

TEST(Explain, DoesNotBlameTheLimitForAQueueWhereUcxDoesNot) {
    for (const std::string call : {"failed to create cq", "ibv_create_cq(cqe=4096) failed:"}) {
        const std::string line = "UCX  ERROR " + call + " Cannot allocate memory\n";
        EXPECT_TRUE(diagnosis_of({line}).causes.at(0).meaning.is_undecided) << call;
        EXPECT_FALSE(diagnosis_of({line + refused_memory("n1")}).causes.at(0).meaning.is_undecided);
    }
}

TEST(Explain, ReadsWholeNumbers) {
    for (int nodes = 1; nodes < 130; ++nodes) {
        EXPECT_EQ(
            causes_in({"NET/IB : No device found.\n0[0] -> 1[1] via P2P/CUMEM\nrank 0 nNodes " +
                       std::to_string(nodes) + " localRanks 8\n"})
                .size(),
            nodes > 1 ? 1U : 0U)
            << nodes;
    }
    for (const std::string index : {"0", "8", "19", "255", "-1"}) {
        EXPECT_THAT(
            causes_in({"UCX_IB_GID_INDEX=" + index + "\nibv_create_ah failed: No such device"}),
            ElementsAre(index == "-1" ? "roce-no-address" : "env-bad-gid"));
    }
    EXPECT_THAT(causes_in({"ibv_reg_mr failed, errno: 11"}), ElementsAre("cgroup-limit"));
    EXPECT_THAT(causes_in({"ibv_reg_mr failed, errno: 110"}), ElementsAre("mr-failed"));
}

TEST(Explain, ARefusalIsNoCauseOnceTheJobHasRunAgain) {
    const std::string refusal =
        "ib-preflight: n3: job refused: mlx5_0:1 is down [port-down]\n"
        "ib-preflight: the job was requeued (1 of 2), and will run again without n3\n"
        "slurmstepd: error: *** JOB 7 ON n3 CANCELLED AT 2025-03-01T10:00:00 DUE TO JOB REQUEUE "
        "***\n";
    EXPECT_THAT(causes_in({"", refusal}), ElementsAre("port-down n3"));
    EXPECT_THAT(causes_in({refusal + no_answer}), ElementsAre("link-unreachable n2"));
    EXPECT_THAT(causes_in({refusal, "a step\n"}), IsEmpty());
    EXPECT_THAT(causes_in({"a step\n", refusal}), IsEmpty());
    EXPECT_THAT(diagnosis_of({refusal + "a step\n"}).remarks.at(0).meaning, HasSubstr("requeued"));
}

TEST(Explain, AdvisesAResetACableOrAModuleOnlyWhereTheLogSupportsIt) {
    const auto fix = [](const std::string& log) {
        return advice_for(diagnosis_of({log}).causes.at(0)).remedy.text;
    };
    for (const std::string log :
         {"ibv_create_cq failed: Input/output error", "Failed to create QP: Invalid argument",
          "ibv_reg_mr failed: Invalid argument", "ibv_open_device(mlx5_0) failed",
          "assign_context command failed: Device or resource busy",
          "Transport retry count exceeded",
          "NET/OFI Unable to register memory (type = 2) RC: -22, Error: Invalid argument",
          "ibv_reg_mr failed: Bad address\nfailed to register address 0x7f (host) length 8"}) {
        EXPECT_THAT(fix(log), Not(testing::ContainsRegex("reset|cable|modprobe|peermem"))) << log;
    }
    EXPECT_THAT(fix("async fatal event: local catastrophic error"), HasSubstr("reset"));
    EXPECT_THAT(fix("neither nv_peer_mem, or nvidia_peermem detected"), HasSubstr("modprobe"));
    const std::string lost =
        ":7:9 [0] NCCL WARN Got completion from peer 192.0.2.4<1> with status=12\n";
    EXPECT_THAT(fix("n1" + lost + "n2" + lost), HasSubstr("cable"));
}

TEST(Explain, QuotesAnErrorOfLibfabricThatNamesNoNetwork) {
    for (const std::string error :
         {"create_endpoint(25): OFI endpoint open failed (ofi_init.c:25:Input/output error)",
          "Open MPI failed an OFI Libfabric library call (fi_domain).  This is highly"}) {
        const Diagnosis diagnosis = diagnosis_of({"step 1\n" + error + "\n"});
        EXPECT_THAT(diagnosis.causes, IsEmpty());
        ASSERT_EQ(diagnosis.remarks.size(), 1U);
        EXPECT_EQ(diagnosis.remarks[0].line.text, error);
        EXPECT_THAT(diagnosis.remarks[0].meaning, HasSubstr("FI_LOG_LEVEL=warn"));
        EXPECT_THAT(causes_in({error + "\nno hfi units are available\n"}),
                    ElementsAre("no-adapter"));
    }
}

TEST(Explain, SaysThatSilenceFollowsFromARanksEndAndNotFromTheRemarkAboveIt) {
    const Diagnosis diagnosis =
        diagnosis_of({"OFI endpoint open failed\nCUDA out of memory\n" + no_answer});
    ASSERT_EQ(diagnosis.remarks.size(), 3U);
    EXPECT_THAT(diagnosis.remarks[0].meaning, HasSubstr("out of memory"));
    EXPECT_THAT(diagnosis.remarks[1].meaning, HasSubstr("when its rank has ended"));
    EXPECT_THAT(diagnosis.remarks[2].meaning, HasSubstr("libfabric"));
}

// Its message is one that a library could have printed for another fault.
std::string own_report(const std::string& node, std::size_t padding) {
    return R"({"schema":1,"node":")" + node + R"(","verdict":"fail","adapters":[{"name":")" +
           std::string(padding, 'x') +
           R"("}],"findings":[{"code":"port-down","message":"cannot create cq","severity":"failure"}]})";
}

TEST(Explain, ReadsOurJsonOfAnySize) {
    for (std::size_t size = LineCutter::max_line - 200; size < LineCutter::max_line; size += 3) {
        EXPECT_THAT(
            causes_in({"[" + own_report("n1", size) + "," + own_report("n2", 99'000) + "]"}),
            ElementsAre("port-down n[1-2]"))
            << size;
    }
    std::string utf16;
    for (const char c : own_report("n1", 99'000)) utf16 += {c, '\0'};
    EXPECT_THAT(causes_in({utf16}), ElementsAre("port-down n1"));

    std::string pieces;
    for (std::size_t at = 0; at < 3000; at += 1024) {
        for (const std::string task : {"1", "2"}) {
            pieces += task + ": " + own_report("n" + task, 2500).substr(at, 1024) + "\n";
        }
    }
    EXPECT_THAT(causes_in({pieces}), ElementsAre("port-down n[1-2]"));
}

TEST(Explain, ReadsOurJsonWhenItIsIndented) {
    const std::string report = own_report("n1", 1);
    for (const std::string& text :
         {nlohmann::ordered_json::parse(report).dump(2), nlohmann::json::parse(report).dump(4)}) {
        for (const std::string prefix : {"", " 3: ", "2025-03-01T10:00:0# "}) {
            std::string log;
            for (const std::string& line : split(text, '\n')) {
                log += prefix + line + "\n[rank0]: a step\n";
                std::replace(log.begin(), log.end(), '#', decimal_digits[log.size() % 10]);
            }
            EXPECT_THAT(causes_in({log}), ElementsAre("port-down n1")) << log;
            EXPECT_THAT(diagnosis_of({log}).causes.at(0).line.text, HasSubstr("port-down"));
        }
        // One that is cut short hides neither the next one nor a library's error.
        EXPECT_THAT(causes_in({text.substr(0, 40) + "\n" + text}), ElementsAre("port-down n1"));
        EXPECT_THAT(causes_in({text.substr(0, 40) + "\n" + refused_memory("n2")}),
                    ElementsAre("memlock-low n2"));
    }
}

TEST(Explain, ConfirmsAFaultWithACommandThatCanSeeIt) {
    // On one node, `fabric` would test nothing.
    LikelyCause link{Code::link_unreachable};
    EXPECT_EQ(confirming_command(link), "srun -N3 --mpi=pmi2 ib-preflight fabric");
    link.nodes = {"n2", "n7"};
    EXPECT_EQ(confirming_command(link), "srun -N4 -w 'n[2,7]' --mpi=pmi2 ib-preflight fabric");
    EXPECT_THAT(confirming_command({Code::fabric_split}), HasSubstr("ib-preflight fabric"));
    EXPECT_THAT(confirming_command({Code::link_slow}), HasSubstr("fabric --bandwidth"));
    EXPECT_THAT(confirming_command({Code::acs_enabled}), HasSubstr("ib-preflight health"));
    EXPECT_THAT(confirming_command({Code::env_bad_gid}), HasSubstr("ib-preflight check"));
}

TEST(Explain, KeepsABoundedNumberOfHostsAndSaysSo) {
    std::string log;
    for (std::size_t i = 0; i <= LogEvidence::max_names; ++i) {
        log += refused_memory("n" + std::to_string(i));
    }
    const Diagnosis diagnosis = diagnosis_of({log});
    EXPECT_EQ(diagnosis.causes.at(0).nodes.size(), LogEvidence::max_names);
    EXPECT_THAT(as_text(diagnosis, {}, false), HasSubstr("more hosts than are listed"));
}

TEST(Explain, HasAdviceForEveryCodeThatALibraryCanShow) {
    for (const Signature& signature : signatures()) {
        if (signature.is_our_own()) continue;
        EXPECT_THAT(advice_for({signature.code}).message, Not(HasSubstr("ib-preflight found")))
            << name_of(signature.code);
    }
}

// The quotations in the last column of docs/findings.md, by code.
std::map<Code, Strings> others_say() {
    std::map<Code, Strings> quotations;
    for (const std::string& line :
         lines_of(read_file(IBP_SOURCE "/docs/findings.md", max_file_bytes).text)) {
        const Strings cells = nonempty_pieces(line, '|');
        const auto code = cells.size() == 4 && starts_with(line, "| `")
                              ? parse_code(split(cells[0], '`')[1])
                              : std::nullopt;
        const Strings pieces = code ? split(cells[3], '"') : Strings();
        for (std::size_t i = 1; i < pieces.size(); i += 2) quotations[*code].push_back(pieces[i]);
    }
    return quotations;
}

TEST(Manual, QuotesOthersOnlyInWordsThatExplainKnowsForThatCode) {
    std::map<Code, Strings> quotations = others_say();
    for (const Code code : all_codes()) {
        bool quotes_its_own = quotations[code].empty() || !any(signatures(), [&](const auto& row) {
                                  return row.code == code && !row.is_our_own();
                              });
        for (const std::string& quotation : quotations[code]) {
            Scanner scanner;
            scanner.feed(quotation + "\n");
            bool known = false;
            for (std::size_t i = 0; i < signatures().size(); ++i) {
                if (!scanner.evidence().signatures[i]) continue;
                quotes_its_own |= signatures()[i].code == code;
                known |= signatures()[i].fits(code);
            }
            EXPECT_TRUE(known) << name_of(code) << ": " << quotation;
        }
        EXPECT_TRUE(quotes_its_own) << name_of(code);
    }
}

class ExplainCommand : public testing::Test {
public:
    Outcome explain(const std::string& log, const std::string& flags = "") const {
        return shell("ib-preflight explain " + flags + " <" + folder.write("log", log));
    }

    TempFolder folder;
};

TEST_F(ExplainCommand, PrintsTheLineTheNodesTheFixAndACommandThatConfirms) {
    const Outcome outcome = explain("hello\n" + refused_memory("n1") + refused_memory("n2"));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, StartsWith("likely cause [memlock-low] n[1-2]\n"));
    EXPECT_THAT(outcome.out, HasSubstr("shown by line 2:\n      " + refused_memory("n1")));
    EXPECT_THAT(outcome.out, HasSubstr("LimitMEMLOCK=infinity"));
    EXPECT_THAT(outcome.out, HasSubstr("srun -w 'n[1-2]' ib-preflight check\n"));
}

TEST_F(ExplainCommand, SaysWhatEndedAJobWithoutACause) {
    const Outcome outcome = explain("CUDA out of memory\n" + no_answer);
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, StartsWith("nothing in this log points to RDMA\n"
                                        "  line 1 shows that a GPU ran out of memory"));
    EXPECT_EQ(nlohmann::json::parse(explain("fine\n", "--format=json").out).at("causes").size(),
              0U);
}

TEST_F(ExplainCommand, GivesJsonWithAtMostTwoOtherCodes) {
    const std::string second = folder.write("second", "\n" + no_answer);
    const Outcome outcome = explain("fine\n", "--format=json - " + second);
    const nlohmann::json cause = nlohmann::json::parse(outcome.out).at("causes").at(0);
    EXPECT_EQ(cause.at("code"), "link-unreachable");
    EXPECT_EQ(cause.at("or"), nlohmann::json({"link-errors", "fabric-split"}));
    EXPECT_EQ(cause.at("line"), trim(no_answer));
    EXPECT_EQ(cause.at("line_number"), 2);
    EXPECT_EQ(cause.at("file"), second);
    EXPECT_EQ(cause.at("nodes"), "n2");
    EXPECT_THAT(cause.at("remedy").get<std::string>(), HasSubstr("both ends"));
    EXPECT_EQ(cause.at("candidates"), nlohmann::json::array());
}

TEST_F(ExplainCommand, ListsTheCandidatesWhereTheLogCannotTell) {
    const std::string log = "n1:7:9 [0] NCCL INFO NET/IB : No device found.\n";
    const Outcome outcome = explain(log);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, StartsWith("the log cannot tell the cause on n1\n"));
    EXPECT_THAT(outcome.out, HasSubstr("candidates: no-adapter, device-node-missing, port-down,"));
    const auto cause = nlohmann::json::parse(explain(log, "--format=json").out).at("causes").at(0);
    EXPECT_EQ(cause.at("or").size(), 2U);
    EXPECT_THAT(cause.at("candidates").get<Strings>(), testing::Contains("device-denied"));
    EXPECT_THAT(explain("no userspace device-specific driver found\n" + log).out,
                StartsWith("likely cause [provider-missing] n1\n"));
}

TEST_F(ExplainCommand, QuotedLinesStayText) {
    const Outcome outcome = explain("\033]0;title\a\xff $(id):1:2 [0] cannot create cq\b\n");
    EXPECT_THAT(outcome.out, HasSubstr(R"(\x07\xff $(id):1:2 [0] cannot create cq\x08)"));
    EXPECT_THAT(outcome.out, Not(HasSubstr("\033")));
    EXPECT_THAT(outcome.out, HasSubstr("srun ib-preflight check"));
}

TEST_F(ExplainCommand, ReadsTheReportsOfCheck) {
    folder.add_port("mlx5_0", 1, "1: DOWN");
    folder.write("proc/sys/kernel/hostname", "n5\n");
    const std::string check = "ib-preflight check --sysroot " + folder.path();
    const std::string node = nlohmann::json::parse(shell(check + " --format=json").out).at("node");
    for (const std::string format : {"text", "json"}) {
        EXPECT_THAT(causes_in({shell(check + " --format=" + format).out}),
                    ElementsAre(trim("port-down " + std::string(host_at_start(node)))))
            << format;
    }
}

TEST_F(ExplainCommand, NamesWhatItCannotRead) {
    for (const auto& [arguments, reason] :
         {std::pair(folder.path() + "/absent", "absent: No such file"),
          std::pair(folder.path(), "Is a directory"),
          std::pair(folder.write("log.gz", "\x1f\x8b\x08..."), "log.gz: is compressed")}) {
        const Outcome outcome = explain("", arguments);
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(reason));
    }
    EXPECT_EQ(explain("").status, 3);
    EXPECT_THAT(explain("").err, HasSubstr("the log is empty"));
}

}  // namespace ibp::explain::explain_test
