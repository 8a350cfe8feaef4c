// `summary` over system logs.

#include <nlohmann/json.hpp>

#include "support.h"

namespace ibp::log_summary_test {

using nlohmann::json;

std::string launch(const std::string& job, const std::string& user, const std::string& node,
                   const std::string& codes, const std::string& step = "0") {
    return "job=" + job + " step=" + step + " user=" + user +
           " mode=observe outcome=observed findings=" + codes + " memlock=64K node=" + node +
           " subjects=rxe0:1 would_refuse=" + codes + "\n";
}

constexpr const char* opted_out =
    "job=16 step=0 user=dave mode=off outcome=off findings=- node=n1 subjects=- would_refuse=-\n";

// As release 1.0 logs it.
std::string old_launch(const std::string& mode_and_outcome = "mode=observe outcome=observed") {
    return "job=7 step=0 user=bob " + mode_and_outcome +
           " findings=cq-failed,shm-low memlock=64K\n";
}

Outcome summary(const std::string& input, const std::string& flags = "") {
    const TempFolder folder;
    return shell("ib-preflight summary " + flags + " <" + folder.write("input", input));
}

json summary_json(const std::string& input, const std::string& flags = "") {
    return json::parse(summary(input, "--format=json " + flags).out);
}

// A form has @ for the message.
std::string wrapped_in(std::string form, const std::string& line) {
    return form.replace(form.find('@'), 1, trim(line)) + "\n";
}

TEST(LogSummary, CountsAJobOnceForEachCode) {
    const std::string log =
        launch("12", "alice", "n3", "port-down", "batch") +
        launch("12", "alice", "n3", "port-down") +
        launch("12", "alice", "n4", "port-down,cq-failed") + launch("12", "alice", "n5", "-") +
        launch("12.server", "bob", "n3", "port-down", "prologue") +
        launch("14", "carol", "n9", "-") + launch("15", "alice", "n[7-8],m1", "link-mtu", "job") +
        launch("15", "alice", "-", "fabric-split", "job") + opted_out;
    const Outcome outcome = summary(log);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out,
              "strict would have refused 3 jobs of 2 users (from 9 lines)\n\n"
              "CODE          JOBS  USERS  NODES\n"
              "port-down     2     2      n[3-4]\n"
              "cq-failed     1     1      n4\n"
              "fabric-split  1     1      -\n"
              "link-mtu      1     1      m1,n[7-8]\n\n"
              "NODE       PORT    JOBS\n"
              "n3         rxe0:1  2\n"
              "n4         rxe0:1  1\n"
              "n[7-8],m1  rxe0:1  1\n\n"
              "not checked: 1 job of 1 user, on n1\n  their mode was off\n");
    const json all = summary_json(log);
    EXPECT_EQ(all["launches"][0].dump(),
              R"({"code":"port-down","jobs":2,"nodes":"n[3-4]","users":2})");
    EXPECT_EQ(all["launches"].size(), 4U);
    EXPECT_EQ(all["log"]["unchecked"].dump(), R"({"jobs":1,"nodes":"n1","users":1})");
    EXPECT_EQ(all["verdict"], "fail");
    EXPECT_EQ(all["exclude"], "");
}

TEST(LogSummary, CountsThePortsThatJobsDiedOf) {
    const json all = summary_json(
        "Dec 31 01:37:24 n1 ib-preflight: job=2 step=job user=alice mode=strict outcome=failed "
        "findings=link-unreachable node=n2 subjects=rxe0:1 would_refuse=-\n");
    EXPECT_EQ(all["log"]["ports"].dump(), R"([{"jobs":1,"nodes":"n2","port":"rxe0:1"}])");
    EXPECT_TRUE(all["launches"].empty());
}

TEST(LogSummary, KeepsUnblamedEndsApartAndCountsRequeuesAndDrains) {
    std::string log =
        replaced(launch("12", "alice", "n[1-2]", "link-mtu", "job"), " node=", " blamed=no node=");
    for (const char* sentence :
         {"job 12 was requeued (1 of 2), and will run again without n1",
          "job 12 was requeued (wait 1), and waits", "job 13 was not requeued, since it demands n1",
          "the job was requeued (1 of 2)", "exit-hook: n3 is drained [port-down: a]",
          "exit-hook: n4 is not drained: no [port-down: a]",
          "slurm-prolog: n5 is drained [port-down: a] (job 7)",
          "prologue: n6 is set offline; port-down: a"}) {
        log += wrapped_in("Mar 01 10:00:00 h1 ib-preflight[812]: @", sentence);
    }
    const json all = summary_json(log);
    EXPECT_EQ(all["launches"][0]["nodes"], "");
    EXPECT_EQ(all["log"]["ports"], json::array());
    EXPECT_EQ(all["log"]["unblamed"]["nodes"], "n[1-2]");
    EXPECT_THAT(summary(log).out,
                HasSubstr("requeued: 2 times, in 1 job\ndrained: 3 times, on n[3,5-6]\n"));
}

TEST(LogSummary, ReadsEachLogsFormAndFindsItsHost) {
    for (const auto& [form, host] : std::vector<std::pair<std::string, std::string>>{
             {"@", ""},
             {"\ufeff@ \r", ""},
             {"@ later=\"a=b c\"", ""},
             {"    MESSAGE=@", ""},
             {"Mar 01 10:00:00 h1 ib-preflight[812]: @", "h1"},
             {"Mar 01 10:00:00 ib-preflight[812]: @", ""},
             {"Mar 01 10:00:00 h1 ib-preflight[812]: \033[0;1;38:5:185m@\033[0m", "h1"},
             {"2026-03-01T10:00:00+0100 h1.example ib-preflight[812]: @", "h1"},
             {"[   12.345678] h1 ib-preflight[812]: @", "h1"},
             {"Mar  1 10:00:00 192.0.2.1 ib-preflight: @", "192.0.2.1"},
             {"/var/log/syslog.1:Mar  1 10:00:00 h1 ib-preflight: @", "h1"},
             {"2026-03-01T10:00:00.202470+00:00 h1 ib-preflight: @", "h1"},
             {"Mar  1 10:00:00 h1 ib-preflight: message repeated 3 times: [ @]", "h1"},
             {"Mar  1 10:00:00 h1 daemon.warn ib-preflight: @", "h1"},
             {"<28>ib-preflight: @", ""},
             {"<28>1 2026-03-01T10:00:00Z h1 ib-preflight - - -  @", "h1"},
             {"<28>1 2026-03-01T10:00:00Z h1 ib-preflight - - -  message repeated 3 times: [ @]",
              "h1"},
             {"<28>1 2026-03-01T10:00:00Z h1 ib-preflight 812 - [a b=\"c: d\"][e] \ufeff@", "h1"},
             {R"({"_HOSTNAME":"h1","MESSAGE":"@","SYSLOG_IDENTIFIER":"ib-preflight"})", "h1"},
             {"{\n\t\"MESSAGE\" : \"@\",\n\t\"PRIORITY\" : \"4\"\n}", ""},
             {"h2: @", "h2"},
             {"h2: Mar 01 10:00:00 ib-preflight[812]: @", "h2"},
             {" 3: Mar 01 10:00:00 h1 ib-preflight[812]: @", "h1"},
             {R"(h2: { "_HOSTNAME" : "h1", "MESSAGE" : "@" })", "h1"},
         }) {
        const json all = summary_json(wrapped_in(form, launch("12", "alice", "n3", "port-down")) +
                                      wrapped_in(form, old_launch()));
        EXPECT_EQ(all["launches"].dump(),
                  R"([{"code":"port-down","jobs":1,"nodes":"n3","users":1}])")
            << form;
        EXPECT_EQ(all["log"]["cannot_tell"], json({{"jobs", 1}, {"users", 1}, {"nodes", host}}))
            << form;
        EXPECT_EQ(all["log"]["lines"], 2) << form;
    }
}

TEST(LogSummary, OtherLinesChangeNothing) {
    const std::string refusal = launch("9", "eve", "n9", "port-down");
    std::string log = "-- Boot 5e1f --\n";
    for (const char* form : {
             "Mar  1 10:00:00 n1 other[1]: @",
             "Mar  1 10:00:00 n1 sudo: eve : COMMAND=/usr/bin/grep ib-preflight: @",
             "<28>1 2026-03-01T10:00:00Z n1 other - - - @",
             R"({"MESSAGE":"@","SYSLOG_IDENTIFIER":"other"})",
             "    SYSLOG_RAW=<28>ib-preflight: @",
             R"(n1:  "SYSLOG_RAW" : "<28>ib-preflight: @",)",
         }) {
        log += wrapped_in(form, refusal);
    }
    log +=
        "Mar  1 10:00:00 n1 ib-preflight: step 4.0 was refused here and may hang on other nodes\n"
        "job=4 finished\nn2: hello\n{\n{\"adapters\":[\n" +
        launch("12", "alice", "n3", "-");
    const Outcome outcome = summary(log);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out,
                StartsWith("strict would have refused no job (from 1 line)\n\nskipped "));
}

TEST(LogSummary, WhatCannotTellIsNoPass) {
    const std::string good = launch("12", "alice", "n3", "-");
    const std::string bad = launch("13", "alice", "n3", "port-down");
    const auto cleared = [](const std::string& findings) {
        return "job=14 step=0 user=u mode=fix outcome=started findings=" + findings +
               " node=n1 would_refuse=-\n";
    };
    for (const auto& [log, words] : std::vector<std::pair<std::string, std::string>>{
             {good + "n7: " + old_launch(),
              "cannot tell: 1 job of 1 user, on n7\n  these lines are from release 1.0"},
             {"-- No entries --\n", "this log has no line from a launch"},
             {opted_out, "not checked: 1 job"},
             {good + cleared("peer-silent"), "a check did not finish"},
             {good + cleared("device-denied,config-invalid"), "the settings had an error"},
             {good + R"({"MESSAGE":null,"SYSLOG_IDENTIFIER":"ib-preflight"})", "cut short"},
             {good +
                  json({{"entries", {{{"MESSAGE", trim(good)}}, {{"MESSAGE", trim(bad)}}}}}).dump(),
              "not known"},
             {good + "2026-03-01,n3,\"" + bad, "in a form that is not known: 1 line"},
             {good + std::string(trim(good)) + bad, "cut short"},
             {good + std::string(trim(good)) + "Mar  1 10:00:00 n1 other: hello\n", "cut short"},
             {"n3: " + good + "n4: No route to host\nclush: n4: exited with exit code 255\n",
              "did not answer: n4\n  on n4: No route to host\n"},
             {"n3: " + good + "clush: n3: command timeout\n", "did not answer: n3\n"},
         }) {
        const Outcome outcome = summary(log);
        EXPECT_EQ(outcome.status, 3) << log;
        EXPECT_THAT(outcome.out, HasSubstr(words));
        EXPECT_THAT(outcome.out, Not(HasSubstr("--exclude")));
        EXPECT_THAT(outcome.out, Not(HasSubstr("refused no job")));
    }
    for (std::size_t size = 4; size < bad.size(); ++size) {
        EXPECT_NE(summary(good + "Mar  1 10:00:00 n3 ib-preflight: " + bad.substr(0, size)).status,
                  0)
            << size;
    }
}

TEST(LogSummary, TheFirstReleaseTellsOnlyWhereItWasStrictOrRefused) {
    EXPECT_EQ(summary(old_launch("mode=fix outcome=started")).status, 3);
    EXPECT_EQ(summary(old_launch("mode=strict outcome=started")).status, 0);
    EXPECT_EQ(summary_json("n7: " + old_launch("mode=strict outcome=refused"))["launches"].dump(),
              R"([{"code":"cq-failed","jobs":1,"nodes":"n7","users":1}])");
}

TEST(LogSummary, OutsideAJobEachLaunchCounts) {
    const std::string line = launch("-", "-", "n3", "port-down", "run");
    EXPECT_THAT(
        summary(line +
                wrapped_in("Mar  1 10:00:00 n3 ib-preflight: message repeated 3 times: [ @]", line))
            .out,
        StartsWith("strict would have refused 4 jobs (from 2 lines)\n"));
}

TEST(LogSummary, AnEmptyLogIsAnAnswer) {
    const std::string log = "n1: " + launch("12", "alice", "n1", "-") +
                            "n2: -- No entries --\nn3: Mar  1 10:00:00 n3 cron[1]: hello\n";
    EXPECT_EQ(summary(log, "--expect='n[1-3]'").status, 0);
    EXPECT_EQ(summary_json(log, "--expect='n[1-4]'")["nodes"]["missing"], "n4");
    EXPECT_EQ(summary(launch("12", "alice", "n1", "-"), "--expect=n1").status, 0);
    const TempFolder folder;
    EXPECT_EQ(summary(log, "- " + folder.write("syslog.1", "")).status, 0);
}

TEST(LogSummary, ReportsAndALogCanComeTogether) {
    const std::string report = R"({"schema":1,"node":"n1","verdict":"pass","findings":[]})"
                               "\n";
    EXPECT_EQ(summary(report + "-- No entries --\n").status, 0);
    const Outcome outcome = summary(report + launch("12", "alice", "n3", "port-down"));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out,
                StartsWith("1 node: 1 pass, 0 fail, 0 unknown\n\nstrict would have refused 1 job"));
}

TEST(LogSummary, RefusesWhatItCannotRead) {
    std::string many;
    for (char c = 'a'; c <= 'k'; ++c) many += launch("1", "u", c + std::string("[1-100000]"), "x");
    for (const auto& [input, words] : std::vector<std::pair<std::string, std::string>>{
             {launch("1", "u", "n[1-100001]", "x"), "more than 100,000 nodes"},
             {many, "more than two million nodes"},
             {"\x1f\x8b\x08", "is compressed"},
             {"LPKSHHRH", "journalctl --file"},
         }) {
        const Outcome outcome = summary(input);
        EXPECT_EQ(outcome.status, 2) << words;
        EXPECT_THAT(outcome.err, HasSubstr(words));
    }
}

TEST(LogSummary, RefusesAPartThatItCannotReadWhereverItIs) {
    using std::string_literals::operator""s;
    const std::string good = launch("12", "alice", "n3", "-");
    for (const std::string& part : {"\x1f\x8b\x08"s, "\x28\xb5\x2f\xfd"s, "\3757zXZ"s,
                                    "BZh51AY&SY"s, "PK\x03\x04"s, "LPKSHHRH"s, "j\0o\0b\0=\0"s}) {
        for (const std::size_t at : {good.size(), std::size_t{65535}}) {
            const std::string log = good + std::string(at - good.size(), '\n') + part + "\n" + good;
            EXPECT_EQ(summary(log).status, 2) << printable(part) << " at " << at;
        }
    }
}

TEST(LogSummary, ReadsEveryEntryOfAJsonArray) {
    for (const int count : {2, 8000}) {
        json entries = json::array({{{"SYSLOG_IDENTIFIER", "other"}, {"MESSAGE", "job=1"}}});
        for (int job = 1; job <= count; ++job) {
            const std::string line(
                trim(launch(std::to_string(job), "u", "n1", job % 2 == 0 ? "port-down" : "-")));
            entries.push_back({{"SYSLOG_IDENTIFIER", "ib-preflight"}, {"MESSAGE", line}});
        }
        for (const int indent : {-1, 2}) {
            const json log = summary_json(entries.dump(indent))["log"];
            EXPECT_EQ(log["lines"], count);
            EXPECT_EQ(log["would_refuse"]["jobs"], count / 2);
            EXPECT_EQ(log["unreadable_lines"], 0);
        }
    }
}

TEST(LogSummary, TextFromALogStaysText) {
    EXPECT_THAT(summary(launch("1", "u", "n\a[1-", "x")).out, HasSubstr(" n\\x07[1-\n"));
}

}  // namespace ibp::log_summary_test
