#include "jobs/whole_job.h"

#include "fabric/job_report.h"
#include "jobs/requeue.h"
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
    const auto findings = findings_of_step({"{a prolog\n" + report + "srun: error: n1\n", 1, ""});
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(whole_job_answer(findings, batch_request("mode=strict")).text,
              "ib-preflight: n2: job refused: m [link-mtu]\n  fix (user): r\n"
              "  to go on: try again with --exclude=n2, or with --ib-preflight=fix\n");
    EXPECT_EQ(shown(findings_of_step({report.substr(0, report.size() / 2), 1, ""})), "peer-silent");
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

// What the lab's Slurm cannot readily be made to do.
struct Controller {
    std::string fields = "Requeue=1 Restarts=0";
    std::string comment = {};
    std::string failing = "none";
    bool cancelled = false;
    bool pending = false;
    Strings changes = {};

    std::string follow_up(Request request, const std::string& array_task = "") {
        request.plan.mode = Mode::strict;
        const JobRequest job{request, "", 1, array_task, "", {found(Code::cq_failed, "n1")}};
        return requeue_refused_job(job, [&](const Strings& command) -> ChildResult {
            const std::string line = join(command, " ");
            if (command[1] == "requeue" && failing != "scontrol requeue" && !cancelled) {
                pending = true;
                fields = "Restarts=99 " + fields;
            }
            if (line.find(failing) != std::string::npos) return {"", 1, "failed", "no answer\n"};
            if (line.find("ExcNodeList") != std::string::npos && !pending) {
                return {"", 1, "failed", "not pending\n"};
            }
            if (command[0] == "sinfo") return {"n[1-4]\n", 0, ""};
            if (command[1] != "show") changes.push_back(line);
            return {"JobId=42 JobName=x Requeue=0\n   " + fields +
                        " Partition=all\n   ReqNodeList=(null) ExcNodeList=n4\n   NodeList=n1\n" +
                        (comment.empty() ? "" : "   Comment=" + comment + " \n"),
                    0, ""};
        });
    }
};

TEST(Requeue, NamesOneTaskOfAnArrayAndKeepsTheUsersExclusions) {
    Controller controller;
    controller.follow_up(batch_request("requeue=2"), "42_7");
    EXPECT_THAT(controller.changes,
                ElementsAre("scontrol update JobId=42_7 Comment=ib-preflight: cq-failed on n1; "
                            "requeue 1 of 2",
                            "scontrol requeue Incomplete 42_7",
                            "scontrol update JobId=42_7 ExcNodeList=n[1,4]"));
}

TEST(Requeue, CountsOnlyItsOwnTriesWhereTheCommentCanHoldThem) {
    const Request request = batch_request("requeue=2");
    const std::string preempted = "Requeue=1 Restarts=9";
    const auto after = [&](Controller controller) { return controller.follow_up(request); };
    EXPECT_THAT(after({preempted}), StartsWith("was requeued (1 of 2)"));
    EXPECT_THAT(after({preempted, "ib-preflight: a on b; requeue 1 of 2"}),
                StartsWith("was requeued (2 of 2)"));
    EXPECT_THAT(after({preempted, "ib-preflight: a on b; requeue 2 of 2"}), StartsWith("was not"));
    EXPECT_THAT(after({preempted, "mine Restarts=0"}), StartsWith("was not"));
    EXPECT_THAT(after({preempted, "", "Comment="}), StartsWith("was not"));
}

TEST(Requeue, SaysWhichCallFailed) {
    const auto without = [](const std::string& call) {
        return Controller{"Requeue=1 Restarts=0", "", call}.follow_up(batch_request("requeue=1"));
    };
    EXPECT_EQ(without("show"), "was not requeued, since scontrol failed (no answer)");
    EXPECT_EQ(without("scontrol requeue"),
              "may not have been requeued, since scontrol failed (no answer)");
    EXPECT_THAT(without("ExcNodeList"), HasSubstr("but may run on n1 again"));
    // The nodes are private; or the controller requeues the job, but its answer is lost.
    for (const char* call : {"sinfo", "Incomplete"}) {
        EXPECT_EQ(without(call),
                  "was requeued (1 of 1), and will run again without n1; do not submit it again");
    }
}

TEST(Requeue, CountsATryThatWasNotConfirmed) {
    Controller first{"Requeue=1 Restarts=0", "", "scontrol requeue"};
    first.follow_up(batch_request("requeue=1"));
    const std::string comment = first.changes.back().substr(first.changes.back().find("ib-pre"));
    EXPECT_EQ((Controller{"Requeue=1 Restarts=1", comment}.follow_up(batch_request("requeue=1"))),
              "was not requeued, since it has been requeued 1 time");
}

TEST(Requeue, DoesNotClaimToHaveRequeuedACancelledJob) {
    Controller controller;
    controller.cancelled = true;
    EXPECT_EQ(controller.follow_up(batch_request("requeue=1")),
              "was not requeued, since it had been ended");
}

TEST(Requeue, IsOffWhileTheSettingsHaveATypo) {
    Controller controller;
    EXPECT_EQ(controller.follow_up(batch_request("requeue=2\nmin_port=1")), "");
    EXPECT_THAT(controller.changes, ElementsAre(HasSubstr("Comment=")));
}

}  // namespace ibp::whole_job_test
