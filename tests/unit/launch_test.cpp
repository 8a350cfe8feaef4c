#include <cerrno>

#include "launch/handover.h"
#include "launch/verdict.h"
#include "support.h"

namespace ibp::launch_test {

Report report_of(const Facts& facts, const std::string& settings) {
    const Plan plan = make_plan(configured(settings), "", false);
    return {plan, facts, judge(facts, plan.configuration, plan.strict()),
            judge(facts, plan.configuration, true).findings};
}

std::string message_of(const Facts& facts, const std::string& settings, bool one_line = false) {
    return job_message(report_of(facts, settings),
                       {"n17", "--ib-preflight=", "--exclude=n17", one_line});
}

std::string logged(const Facts& facts, const std::string& settings,
                   const std::string& user = "ann") {
    const Report report = report_of(facts, settings);
    return syslog_line(report, {"42", "0", user, "n17"}, report.refused());
}

Facts stuck_at_64k(std::vector<Adapter> adapters) {
    Facts facts = limited_to(Limit{64 * KiB}, node_with(std::move(adapters)));
    facts.limits->blocked = true;
    facts.limits->origin = {Origin::daemon, "slurmd", "slurmd.service"};
    return facts;
}

Facts denied() { return node_with({failed_adapter("a", Step::node, EACCES)}); }

TEST(JobMessages, NameTheNodeTheCauseTheFixAndTheWayOn) {
    const std::string message = message_of(stuck_at_64k({good_adapter("a")}), "");
    EXPECT_THAT(message, StartsWith("ib-preflight: n17: job refused: locked memory is limited to "
                                    "64 KiB; RDMA needs 512 MiB or more [memlock-low]\n"
                                    "  cause: inherited from slurmd (slurmd.service), which may "
                                    "not raise it (no CAP_SYS_RESOURCE)\n"
                                    "  fix (administrator): set LimitMEMLOCK=infinity with "
                                    "`systemctl edit slurmd`, then restart slurmd\n"));
    EXPECT_THAT(message,
                HasSubstr("to go on: try again with --exclude=n17, or with --ib-preflight=off\n"));
    EXPECT_THAT(message_of(denied(), "mode=strict user_modes=strict"),
                HasSubstr("try again with --exclude=n17\n"));
}

TEST(JobMessages, InALargeStepAreOneLine) {
    const std::string message = message_of(stuck_at_64k({down_adapter("a")}), "mode=strict", true);
    EXPECT_EQ(message.find('\n'), message.size() - 1);
    for (const char* part :
         {"n17", "[memlock-low]", "cause:", "systemctl edit", "also: port-down", "--exclude=n17"}) {
        EXPECT_THAT(message, HasSubstr(part));
    }
}

TEST(JobMessages, DependOnTheMode) {
    Facts warned = node_with({good_adapter("a")});
    warned.survey->host.shm_free = 0;
    EXPECT_EQ(message_of(warned, "mode=fix"), "");
    EXPECT_THAT(message_of(warned, "mode=strict"),
                StartsWith("ib-preflight: n17: warning: /dev/shm"));
    EXPECT_EQ(message_of(denied(), "mode=observe"), "");
    EXPECT_THAT(message_of(denied(), "mode=fix"), StartsWith("ib-preflight: n17: warning: "));
    EXPECT_THAT(message_of(denied(), "mode=strict"),
                StartsWith("ib-preflight: n17: job refused: "));
}

TEST(Refusals, InFixAreForALowLimitOnANodeWithRdma) {
    EXPECT_TRUE(report_of(stuck_at_64k({down_adapter("a")}), "").refused());
    EXPECT_FALSE(report_of(stuck_at_64k({}), "min_ports=1").refused());
    EXPECT_FALSE(report_of(stuck_at_64k({good_adapter("a")}), "ignore=memlock-low").refused());
    EXPECT_FALSE(
        report_of(stuck_at_64k({good_adapter("a")}), "ignore=config-invalid\ntypo=1").refused());
    EXPECT_FALSE(report_of(stuck_at_64k({good_adapter("a")}), "mode=observe").refused());
}

TEST(Handover, TheCommandGetsThePluginsPlanAndThePluginItsAnswer) {
    const Facts facts = stuck_at_64k({down_adapter("a")});
    const std::string settings =
        "user_modes=none memlock=1M min_memlock=512M ports=a:1 ignore=shm-low";
    for (const std::string& text : {settings + " mode=strict", settings + "\nstack=big"}) {
        const LaunchRequest sent{make_plan(configured(text), "off", false),
                                 facts.limits.value(),
                                 {"n17", "--ib-preflight=", "--exclude=n17", false},
                                 {"42", "0", "ann"}};
        const auto answer_to = [&](const LaunchRequest& request) {
            Facts seen = facts;
            seen.limits = request.limits;
            return answer_for({request.plan, seen, judge(seen, request.plan.configuration, true)},
                              request);
        };
        const LaunchAnswer expected = answer_to(sent);
        const LaunchRequest received = read_launch_request(write_launch_request(sent)).value();
        const LaunchAnswer got =
            read_launch_answer(write_launch_answer(answer_to(received))).value();
        EXPECT_THAT(expected.message, HasSubstr("slurmd.service"));
        EXPECT_EQ(got.message, expected.message);
        EXPECT_EQ(got.log.line, expected.log.line);
        EXPECT_EQ(got.refused, sent.plan.configuration.problems.empty());
    }
    for (const char* text : {"", "{\"refused\":", "[]"}) EXPECT_FALSE(read_launch_answer(text));
}

TEST(Syslog, GetsOneCleanLineOrNone) {
    EXPECT_EQ(logged(node_with({good_adapter("a"), down_adapter("b")}), ""), "");
    EXPECT_EQ(
        logged(stuck_at_64k({good_adapter("a")}), "mode=observe"),
        "job=42 step=0 user=ann mode=observe outcome=observed findings=memlock-low "
        "memlock=64K origin=slurmd.service node=n17 subjects=memlock would_refuse=memlock-low");
    EXPECT_EQ(logged(denied(), "mode=strict", "a b\n\xff"),
              "job=42 step=0 user=a_b__ mode=strict outcome=refused findings=device-denied "
              "memlock=unlimited node=n17 subjects=a would_refuse=device-denied");
    EXPECT_THAT(logged(node_with({}), "mode=fix"), testing::EndsWith("would_refuse=no-adapter"));
    EXPECT_THAT(logged(denied(), "mode=observe\ntypo=1"), testing::EndsWith("would_refuse=-"));
}

}  // namespace ibp::launch_test
