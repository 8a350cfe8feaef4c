// What a failed step and a retest conclude. lab/failure.bats has both under Slurm.

#include <cerrno>

#include "jobs/retest.h"
#include "judge/health/interruptions.h"
#include "judge/health/last_retest.h"
#include "model/counters.h"
#include "model/finding_json.h"
#include "os/files.h"
#include "support.h"

namespace ibp::failure_test {

using Counts = std::map<std::string, std::int64_t>;

Adapter counting(const std::string& name, Counts counts = {}) {
    Adapter adapter = good_adapter(name);
    for (const CounterEntry& counter : counter_table) counts.emplace(counter.name, 5);
    adapter.readings.push_back({1, "100,7", counts, false, {}});
    return adapter;
}

LinkMarks marks_of(const Facts& facts) {
    return keyed::parse<LinkMarks>(write_marks(facts, Census(*facts.survey, Settings())))
        .value_or(LinkMarks());
}

LinkMarks at_launch() { return marks_of(node_with({counting("mlx5_0"), counting("mlx5_1")})); }

std::string told_of(const Facts& facts, const LinkMarks& marks = at_launch()) {
    Strings lines;
    for (const Interruption& found : interruptions_since(marks, facts)) {
        const std::string& message = found.finding.message;
        lines.push_back(message.substr(0, message.find(" while this step ran")));
    }
    return join(lines, "; ");
}

std::string told_of(const Adapter& second) {
    return told_of(node_with({counting("mlx5_0"), second}));
}

TEST(FailedStep, NamesAnOutageWhetherOrNotTheLinkIsBack) {
    EXPECT_EQ(told_of(counting("mlx5_1")), "");
    EXPECT_EQ(told_of(counting("mlx5_1", {{"link_downed", 6}, {"symbol_error", 9000}})),
              "mlx5_1:1 went down");
    EXPECT_EQ(told_of(down_adapter("mlx5_1")), "mlx5_1:1 went down");
    EXPECT_EQ(told_of(counting("mlx5_1", {{"link_downed", 0}})), "") << "it was only reset";
}

TEST(FailedStep, NamesOnlyMoreErrorsThanASoundLinkCountsInThatTime) {
    EXPECT_EQ(told_of(counting("mlx5_1", {{"symbol_error", 125}})), "");
    Facts facts = node_with({counting("mlx5_0"), counting("mlx5_1", {{"symbol_error", 126}})});
    EXPECT_EQ(told_of(facts), "mlx5_1:1 counted link errors (symbol_error +121)");
    facts.time = at_launch().time + one_hour;
    EXPECT_EQ(told_of(facts), "");

    Adapter replaying = counting("mlx5_1", {{"local_link_integrity_errors", 15}});
    EXPECT_THAT(told_of(replaying), HasSubstr("local_link_integrity_errors +10"));
    replaying.hardware.driver = "hfi1";
    EXPECT_EQ(told_of(replaying), "");
}

TEST(FailedStep, NamesAnAdapterThatStoppedWorkingButNotOneThatIsOutOfMemory) {
    EXPECT_EQ(told_of(node_with({counting("mlx5_0")})),
              "mlx5_1:1 stopped working (the adapter is gone)");
    EXPECT_THAT(told_of(failed_adapter("mlx5_1", Step::open, EIO)), HasSubstr("Input/output"));
    for (const int error : {ENOMEM, EPERM, EACCES, EAGAIN, EMFILE}) {
        EXPECT_EQ(told_of(failed_adapter("mlx5_1", Step::cq, error)), "");
    }
    Adapter reloaded = counting("mlx5_1");
    reloaded.readings[0].instance = "100,";
    EXPECT_EQ(told_of(reloaded), "");
    reloaded.readings[0].instance = "200,7";
    EXPECT_THAT(told_of(reloaded), HasSubstr("started anew"));
}

TEST(FailedStep, BlamesNoAdapterThatALateProbeDidNotReach) {
    Facts facts = node_with({counting("mlx5_0"), counting("mlx5_1")});
    facts.survey->timed_out = true;
    facts.survey->stage = Stage::adapters;
    facts.survey->adapters[0].trial = {Trial::State::running, Step::cq};
    facts.survey->adapters[1].trial = {};
    EXPECT_EQ(told_of(facts), "mlx5_0:1 stopped working (its driver does not answer)");
    facts.survey->stage = Stage::devices;
    facts.survey->adapters.clear();
    EXPECT_EQ(told_of(facts), "");
}

TEST(FailedStep, LeavesOutPortsThatTheJobCouldNotUse) {
    Facts launch = node_with({counting("mlx5_0"), counting("mlx5_1"), down_adapter("mlx5_2")});
    launch.environment["NCCL_IB_HCA"] = "^mlx5_1";
    EXPECT_EQ(told_of(node_with({}), marks_of(launch)),
              "mlx5_0:1 stopped working (the adapter is gone)");
}

TEST(FailedStep, TellsRetriesThatRanOutFromThoseThatHelpedAndBlamesNobodyForThem) {
    const auto ran_out = [](const Counts& rises) {
        const Facts after = node_with({counting("mlx5_0", rises)});
        Counts before;
        for (const auto& rise : rises) {
            EXPECT_TRUE(contains(retry_counters, rise.first)) << rise.first;
            before[rise.first] = 0;
        }
        const LinkMarks marks = marks_of(node_with({counting("mlx5_0", before)}));
        EXPECT_EQ(told_of(after, marks), "");
        return retries_ran_out(marks, after);
    };
    EXPECT_FALSE(ran_out({{"local_ack_timeout_err", 900}, {"req_cqe_error", 0}}));
    EXPECT_FALSE(ran_out({{"local_ack_timeout_err", 6}, {"req_cqe_error", 9}}));
    EXPECT_TRUE(ran_out({{"local_ack_timeout_err", 7}, {"req_cqe_error", 1}}));
    EXPECT_FALSE(ran_out({{"local_ack_timeout_err", 7},
                          {"req_cqe_error", 1},
                          {"req_transport_retries_exceeded", 0}}));
    for (const char* name :
         {"req_transport_retries_exceeded", "max_retry_exceeded", "retry_exceeded_err"}) {
        EXPECT_TRUE(ran_out({{name, 1}})) << name;
    }
    EXPECT_FALSE(ran_out({{"completer_retry_err", 6}}));
    EXPECT_TRUE(ran_out({{"completer_retry_err", 7}}));
}

Finding on(const std::string& nodes, Code code, const std::string& port = "mlx5_0:1") {
    Finding finding{code, {Subject::ports, {port}}, "it is bad"};
    finding.nodes = nodes;
    finding.blames_nodes = scope_of(code) != Scope::fabric;
    return finding;
}

// Of n3.
RetestEvidence showing(const Findings& findings, const std::string& untested = "") {
    keyed::Json report{{"findings", keyed::as_tree(findings)}};
    report["rails"].push_back({{"port", "mlx5_1:1"}, {"nodes", "n[2-4]"}});
    if (!untested.empty()) report["not_tested"].push_back({{"port", untested}, {"nodes", "n3"}});
    return {"n3", report.dump(), "OK ib-preflight", false, 1'000'000};
}

std::string word_for(const RetestEvidence& evidence, const LastRetest& last = {}) {
    return split(judge_retest(evidence, last).line, ' ')[0];
}

TEST(Retest, FailsOnlyTheNodeThatIsBlamedAloneOnItsRail) {
    const Finding own = on("n3", Code::link_unreachable);
    EXPECT_EQ(judge_retest(showing({own}), {}).line,
              "ERROR ib-preflight: link-unreachable: it is bad");
    EXPECT_EQ(word_for(showing({own, on("n2", Code::link_mtu, "mlx5_1:1")})), "ERROR");
    EXPECT_EQ(word_for(showing({own, on("n2", Code::link_mtu)})), "UNKNOWN");
    EXPECT_EQ(word_for(showing({on("n[2-3]", Code::link_unreachable)})), "UNKNOWN");
    EXPECT_EQ(word_for(showing({on("n[2-4]", Code::fabric_split)})), "UNKNOWN");
    EXPECT_EQ(word_for(showing({on("n2", Code::link_unreachable)})), "OK");
}

TEST(Retest, PassesOnlyWhatItHasSeenWork) {
    for (const Code code : {Code::link_lossy, Code::link_slow, Code::ports_differ,
                            Code::peer_silent, Code::port_down}) {
        EXPECT_EQ(word_for(showing({on("n3", code)})), "UNKNOWN") << name_of(code);
    }
    EXPECT_EQ(word_for(showing({on("n3", Code::nofile_low), on("n[2-4]", Code::rails_isolated)})),
              "OK");
    EXPECT_EQ(word_for(showing({on("n4", Code::peer_silent)})), "UNKNOWN");
    RetestEvidence evidence = showing({});
    evidence.own_line = "ERROR ib-preflight: acs-enabled: x";
    EXPECT_EQ(judge_retest(evidence, {}).line, evidence.own_line);
    evidence = showing({});
    evidence.node = "n5";
    EXPECT_EQ(word_for(evidence), "UNKNOWN");
    EXPECT_EQ(word_for(showing({}, "mlx5_0:1")), "OK");
    EXPECT_EQ(word_for(showing({}, "mlx5_0:1"), {{on("n3", Code::link_mtu)}}), "UNKNOWN");
}

TEST(Retest, KeepsItsBlameForHealthUntilOnePasses) {
    const LastRetest last =
        read_last_retest(judge_retest(showing({on("n3", Code::link_mtu)}), {}).record);
    const auto in_health = [&](const std::string& settings) {
        Findings findings;
        add_faults_of(last, "n3", configured(settings), findings);
        return findings;
    };
    ASSERT_EQ(shown(in_health("")), "link-mtu");
    EXPECT_EQ(in_health("")[0].message, "it is bad (by the retest of 1970-01-12 13:46 UTC)");
    EXPECT_EQ(shown(in_health("ignore=link-mtu")), "");
    EXPECT_EQ(verdict_of(in_health("ignroe=link-mtu")), Verdict::unknown);
    EXPECT_EQ(judge_retest(showing({on("n3", Code::peer_silent)}), last).record, "");
    const std::string cleared = judge_retest(showing({}), last).record;
    EXPECT_NE(cleared, "");
    EXPECT_THAT(read_last_retest(cleared).faults, IsEmpty());
}

TEST(Retest, ReadsAllOfAStoredVerdict) {
    const std::string text = read_file(IBP_SOURCE "/tests/stored/1.2/retest.json", 4096).text;
    const RetestVerdict again =
        judge_retest(showing({on("n3", Code::link_mtu)}), read_last_retest(text));
    EXPECT_EQ(keyed::as_tree(read_last_retest(text).faults), keyed::Json::parse(text)["faults"]);
    EXPECT_EQ(read_last_retest(text).time, 1798587000);
    EXPECT_THAT(read_last_retest(again.record).resumed, ElementsAre(1798580000));
    EXPECT_THAT(read_last_retest(text.substr(0, 99)).faults, IsEmpty());
}

TEST(Retest, ResumesANodeThreeTimesInADayEvenWithFailuresBetween) {
    RetestEvidence passing = showing({});
    passing.resumes = true;
    LastRetest last;
    for (int time = 0; time < 3; ++time) {
        EXPECT_EQ(word_for(passing, last), "OK");
        last = read_last_retest(judge_retest(passing, last).record);
        last = read_last_retest(judge_retest(showing({on("n3", Code::link_mtu)}), last).record);
    }
    EXPECT_EQ(word_for(passing, last), "ERROR");
    EXPECT_EQ(word_for(showing({}), last), "OK");
    passing.time += one_day;
    EXPECT_EQ(word_for(passing, last), "OK");
}

TEST(Retest, TakesItsPeersFromBothSidesAmongTheNodesThatCanServe) {
    const auto sinfo = [](const Strings&, Deadline) {
        return ChildResult{
            "gpu|n[1-7,13-99]|94|idle|Unknown|none\ngpu|n8|1|allocated|Unknown|none\n"
            "gpu|n9|1|idle+cloud+powered_down|Unknown|none\ngpu|n10|1|idle+drain|5|ib-preflight: "
            "x\n"
            "gpu|n11|1|idle+not_responding|Unknown|none\ncpu|n12|1|idle|Unknown|none\n"
            "long|n[7,13]|2|idle|Unknown|none\nlong|n10|1|idle+drain|5|ib-preflight: x\n",
            0, ""};
    };
    const Listing listing = list_nodes(sinfo, "n10", false, Deadline(Milliseconds(1000)));
    EXPECT_THAT(nearest_peers("n10", listing, 4, [](auto&, bool) { return true; }),
                ElementsAre("n8", "n13", "n7", "n14"));
    EXPECT_THAT(nearest_peers("n10", listing, 2, [](auto&, bool idle) { return idle; }),
                ElementsAre("n7", "n13"));
}

TEST(Retest, RefusesBadUsage) {
    for (const char* flags : {"retest", "retest n1 --drained", "retest 'n[1-'",
                              "retest n1 --peers='n['", "retest n1 --format=line",
                              "retest n1 --jobid=1", "fabric --resume", "fabric --jobid ''"}) {
        EXPECT_EQ(shell(std::string("ib-preflight ") + flags).status, 2) << flags;
    }
}

}  // namespace ibp::failure_test
