#include <cerrno>

#include "launch/answer/messages.h"
#include "os/files.h"
#include "support.h"

namespace ibp::launch_test {

Request request_for(const Facts& facts, const std::string& settings,
                    const std::string& user = "ann") {
    return {make_plan(configured(settings), "", false),
            facts.limits.value(),
            {"42", "0", user, "n17"},
            {"--ib-preflight=", "--exclude="}};
}

Answer answer_to(const Request& request, const Facts& facts) {
    const Plan& plan = request.plan;
    return {without_notes(judge(facts, plan.configuration, plan.strict()).findings),
            without_notes(judge(facts, plan.configuration, true).findings)};
}

bool refused(const Facts& facts, const std::string& settings) {
    const Request request = request_for(facts, settings);
    return is_refused(request.plan, answer_to(request, facts).findings);
}

std::string message_of(const Facts& facts, const std::string& settings, bool one_line = false) {
    Request request = request_for(facts, settings);
    request.audience.one_line = one_line;
    return job_message(request, answer_to(request, facts).findings);
}

std::string logged(const Facts& facts, const std::string& settings,
                   const std::string& user = "ann") {
    const Request request = request_for(facts, settings, user);
    return log_entry(request, answer_to(request, facts), refused(facts, settings)).line;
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
    EXPECT_TRUE(refused(stuck_at_64k({down_adapter("a")}), ""));
    EXPECT_FALSE(refused(stuck_at_64k({}), "min_ports=1"));
    EXPECT_FALSE(refused(stuck_at_64k({good_adapter("a")}), "ignore=memlock-low"));
    EXPECT_FALSE(refused(stuck_at_64k({good_adapter("a")}), "ignore=config-invalid\ntypo=1"));
    EXPECT_FALSE(refused(stuck_at_64k({good_adapter("a")}), "mode=observe"));
}

TEST(Launch, TheCheckGetsTheCallersPlanAndTheCallerItsAnswer) {
    const Facts facts = stuck_at_64k({down_adapter("a")});
    const std::string settings =
        "user_modes=none memlock=1M min_memlock=512M ports=a:1 ignore=shm-low";
    for (const std::string& text : {settings + " mode=strict", settings + "\nstack=big"}) {
        Request sent = request_for(facts, text);
        sent.plan = make_plan(configured(text), "off", false);
        Child child([&] {
            Channel caller{Fd(channel_fd)};
            const Deadline patience(Milliseconds(60'000));
            const auto request = keyed::parse<Request>(caller.read_line(patience).value()).value();
            Facts seen = facts;
            seen.limits = request.limits;
            caller.send_line(write_answer(answer_to(request, seen)), patience);
        });
        const Answer got = answer_in(ask(child, sent, false), sent);
        const Answer expected = answer_to(sent, facts);
        EXPECT_THAT(job_message(sent, got.findings), HasSubstr("slurmd.service"));
        EXPECT_EQ(write_answer(got), write_answer(expected));
        EXPECT_EQ(is_refused(sent.plan, got.findings), sent.plan.configuration.problems.empty());
    }
}

// An exit status of 2 once let a strict job through.
TEST(Launch, WhateverComesInPlaceOfAnAnswerRefusesAStrictJob) {
    const Request request = request_for(node_with({}), "mode=strict");
    for (const std::string text :
         {"", "{}", "[]", "{\"findings\":", R"({"answer":true,"findings":[1]})"}) {
        for (const int status : {0, 2}) {
            Child child([&] {
                write_all(channel_fd, text);
                _exit(status);
            });
            const Answer answer = answer_in(ask(child, request, false), request);
            EXPECT_EQ(shown(answer.findings), "probe-crashed") << text;
            EXPECT_TRUE(is_refused(request.plan, answer.findings));
        }
    }
}

TEST(Launch, ALookUpOfTheUserThatHangsOrFailsIsNamed) {
    const Request request = request_for(node_with({}), "timeout=300ms");
    Child hanging([] { pause(); });
    const Findings late = answer_in(ask(hanging, request, true), request).findings;
    ASSERT_EQ(shown(late), "probe-timeout");
    EXPECT_THAT(late[0].message, HasSubstr("0.3 s, while looking up the user"));
    if (geteuid() != 0) GTEST_SKIP() << "only root can check as another user";
    const Outcome check = shell("ib-preflight --user no-such-user");
    EXPECT_EQ(check.status, 2);
    EXPECT_EQ(check.err, "ib-preflight: --user: there is no user no-such-user\n");
    const Outcome health = shell("ib-preflight health --as-strict --health-user=no-such-user");
    EXPECT_EQ(health.status, 3);
    EXPECT_THAT(health.out, HasSubstr("cause: there is no user no-such-user"));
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
