#include "jobs/whole_job.h"

#include "fabric/job_report.h"
#include "jobs/request.h"
#include "settings/hostlist.h"
#include "support.h"

namespace ibp::whole_job_test {

Request batch_request(const std::string& settings) {
    return {make_plan(configured(settings), "", false),
            {},
            {"42", "batch", "ann", "n1"},
            {"--ib-preflight=", "--exclude="}};
}

Finding found(Code code, const std::string& nodes) {
    Finding finding{code, {Subject::ports, {"mlx5_0:1"}}, "it is so", by_administrator("act")};
    finding.nodes = nodes;
    return finding;
}

TEST(WholeJob, ReadsTheReportOfFabricAmongOtherOutput) {
    fabric::FabricResults outcome;
    outcome.by_rank = {{}, {{Code::link_mtu, {Subject::ports, {"a:1"}}, "m", by_user("r")}}};
    std::vector<fabric::NodeInfo> cards(2);
    cards[0].name = "n1";
    cards[1].name = "n2";
    const std::string report = FabricReport(cards, outcome, Settings()).as_json();
    const auto findings =
        reports_in("0: a prolog\n0: " + report + "srun: error: n1\n", {}).findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(whole_job_answer(findings, batch_request("mode=strict")).text,
              "ib-preflight: n2: job refused: m [link-mtu]\n  fix (user): r\n"
              "  to go on: try again with --exclude=n2, or with --ib-preflight=fix\n");
}

TEST(WholeJob, KeepsTheOthersVerdictsAndNamesTheNodeThatStalls) {
    const std::string broken = report_for_job("n2", {found(Code::cq_failed, "")});
    const std::string output = "1: " + broken.substr(0, 70) + "\n0: " + report_for_job("n1", {}) +
                               "1: " + broken.substr(70) +
                               "3: " + report_for_job("n4", {}).substr(0, 35);
    StepReports reports = reports_in(output, {"n1", "n2", "n3", "n4"});
    add_silence(reports, {output, -1, "did not end in time", "", true});
    ASSERT_EQ(shown(reports.findings), "cq-failed peer-silent");
    EXPECT_EQ(reports.findings[0].nodes, "n2");
    EXPECT_EQ(reports.findings[1].nodes, "n[3-4]");

    StepReports none = reports_in("", {"n1", "n2"});
    add_silence(none, {"", 1, "failed", "srun: error: no\n"});
    ASSERT_EQ(shown(none.findings), "peer-silent");
    EXPECT_EQ(none.findings[0].nodes, "");
}

TEST(WholeJob, TheModeDecidesWhatFollows) {
    const auto answer = [](const std::string& settings, Code code) {
        return whole_job_answer({found(code, "n2")}, batch_request(settings));
    };
    EXPECT_THAT(answer("mode=fabric", Code::probe_timeout).findings, Not(IsEmpty()));
    EXPECT_THAT(answer("mode=fix", Code::memlock_low).findings, Not(IsEmpty()));
    EXPECT_THAT(answer("mode=fix", Code::link_unreachable).findings, IsEmpty());
    EXPECT_THAT(answer("mode=strict", Code::link_lossy).findings, IsEmpty());
    EXPECT_THAT(answer("mode=strict", Code::link_lossy).text, HasSubstr("n2: warning: "));
    EXPECT_THAT(answer("mode=strict", Code::peer_silent).findings, IsEmpty());
    EXPECT_EQ(answer("mode=observe", Code::memlock_low).text, "");
    EXPECT_THAT(answer("mode=strict", Code::fabric_split).text, Not(HasSubstr("--exclude")));
}

TEST(WholeJob, AdvisesExcludingOnlyTheNodesThatAreBlamed) {
    Finding pair = found(Code::link_unreachable, "n[1-2]");
    pair.blames_nodes = false;
    const Request request = batch_request("mode=fabric");
    EXPECT_THAT(whole_job_answer({pair}, request).text,
                HasSubstr("to go on: try again with --ib-preflight=fix\n"));
    EXPECT_THAT(whole_job_answer({pair, found(Code::cq_failed, "n[3-4]")}, request).text,
                HasSubstr("try again with --exclude='n[3-4]', or"));
}

TEST(WholeJob, RefusesUnderFixOnlyWhatAPlainLaunchWould) {
    const Request request = batch_request("mode=fix min_ports=1");
    const auto refusals = [&](std::vector<Adapter> adapters) {
        const Facts facts = limited_to(Limit{64 * KiB}, node_with(std::move(adapters)));
        return shown(
            whole_job_answer(judge(facts, request.plan.configuration, false).findings, request)
                .findings);
    };
    EXPECT_EQ(refusals({}), "");
    EXPECT_EQ(refusals({good_adapter("a")}), "memlock-low");
}

TEST(WholeJob, DoesNotRepeatWhatTheFirstNodeHasSaid) {
    const Request request = batch_request("mode=strict");
    const Answer own = whole_job_answer({found(Code::cq_failed, "n1")}, request);
    EXPECT_THAT(own.findings, Not(IsEmpty()));
    EXPECT_EQ(own.text, "");
    EXPECT_NE(whole_job_answer({found(Code::link_mtu, "n1")}, request).text, "");
}

TEST(WholeJob, LogsEveryNodeOfALargeJobInLinesThatSyslogTakes) {
    Strings hosts;
    for (int i = 0; i < 2000; ++i) hosts.push_back("r" + std::to_string(i) + "n1");
    const Finding finding = found(Code::port_down, fold_hosts(hosts));
    std::size_t nodes = 0;
    for (const LogEntry& entry : whole_job_log({finding}, batch_request("mode=observe"))) {
        EXPECT_LT(entry.line.size(), 1000U);
        nodes += hosts_in(split(entry.line, ' ').at(6).substr(5)).size();
    }
    EXPECT_EQ(nodes, 2000U);
}

}  // namespace ibp::whole_job_test
