// Link counters, from sysfs through the history to findings.

#include "model/history.h"

#include <sys/stat.h>

#include "command.h"
#include "launch/inspection.h"
#include "model/counters.h"
#include "os/files.h"
#include "probe/privileged/history_file.h"
#include "report/report.h"

namespace ibp::history_test {

// Runs of `health` on made-up facts, with a clock of their own.
class Runs : public testing::Test {
public:
    Runs() {
        card.pci_address = "0000:18:00.0";
        card.hardware.guid = "a088:c203:0012:3450";
        card.readings = {{1, "61234", {{"link_downed", 40}, {"symbol_error", 9000}}, false, {}}};
    }

    Reading& reading() { return card.readings[0]; }

    std::string run_after(std::int64_t seconds, std::int64_t outages = 0, std::int64_t errors = 0) {
        now.uptime += seconds;
        now.time += seconds;
        reading().values["link_downed"] += outages;
        reading().values["symbol_error"] += errors;
        Facts facts = node_with(others);
        facts.survey->adapters.push_back(card);
        History history = read_history(stored).value();
        remember(history, *facts.survey, now);
        stored = write_history(history);
        findings = judge_fitness(facts, configured(settings), false).findings;
        return shown(findings);
    }

    Adapter card = good_adapter("mlx5_0");
    std::vector<Adapter> others;
    std::string settings;
    Moment now{"first boot", 1000, 1'790'000'000};
    std::string stored = write_history({});
    Findings findings;
};

TEST_F(Runs, APortIsNamedAtItsThirdOutageAndClearsAfterADay) {
    EXPECT_EQ(run_after(0), "");
    EXPECT_EQ(run_after(300, 1), "");
    EXPECT_EQ(run_after(8 * one_hour), "");
    EXPECT_EQ(run_after(300, 1), "");
    ASSERT_EQ(run_after(300, 1), "link-flapping");
    EXPECT_EQ(findings[0].message,
              "mlx5_0:1 went down 3 times within the last 9 hours; max_flaps is 3 in 24 hours");
    EXPECT_EQ(run_after(16 * one_hour - 900), "link-flapping");
    EXPECT_EQ(run_after(1), "");
    settings = "max_flaps=2 fail=link-flapping";
    EXPECT_EQ(run_after(0), "failure:link-flapping");
}

TEST_F(Runs, TwoDevicesOnOneCardEachKeepTheirHistory) {
    others = {card};
    others[0].name = "mlx5_1";
    run_after(0);
    EXPECT_EQ(run_after(60, 3), "link-flapping");
}

TEST_F(Runs, OutagesThatAreFarApartAreNoFlapping) {
    run_after(0);
    for (int run = 0; run < 10; ++run) EXPECT_EQ(run_after(9 * one_hour, 1), "");
    EXPECT_EQ(run_after(10 * one_day, 20), "");
    // The long gap does not thin out what follows it.
    EXPECT_EQ(run_after(60, 3), "link-flapping");
    EXPECT_EQ(run_after(10 * one_day, 30), "link-flapping");
    EXPECT_THAT(findings[0].message, HasSubstr("30 times within the last 10 days"));
}

TEST_F(Runs, CountersAreNotComparedAcrossARebootAReloadOrAnotherCard) {
    run_after(0);
    now = {"second boot", 5000, now.time};
    EXPECT_EQ(run_after(0, 5, 5000), "");
    reading().instance = "70000";
    EXPECT_EQ(run_after(60, 5, 5000), "");
    card.hardware.guid = "a088:c203:0099:0000";
    EXPECT_EQ(run_after(60, 5, 5000), "");
    EXPECT_EQ(run_after(60, 3), "link-flapping");
    card.hardware.guid = "a088:c203:0099:0001";
    EXPECT_EQ(run_after(60), "");
}

TEST_F(Runs, OutagesAreRememberedAcrossARebootAReloadAndARename) {
    run_after(0);
    run_after(60, 2);
    now = {"second boot", 100, now.time + 600};
    reading().instance = "70000";
    EXPECT_EQ(run_after(0, -42), "");
    card.name = "ibp24s0";
    ASSERT_EQ(run_after(60, 1), "link-flapping");
    EXPECT_EQ(findings[0].subject.text(), "ibp24s0:1");
    now = {"third boot", 100, now.time + one_day};
    EXPECT_EQ(run_after(0), "");
}

TEST_F(Runs, AClockStepChangesNothing) {
    run_after(0);
    now.time -= 10 * one_hour;
    EXPECT_EQ(run_after(10 * one_hour, 0, 1000), "");
    EXPECT_EQ(run_after(60, 3), "link-flapping");
    now.time += 400 * one_day;
    EXPECT_EQ(run_after(60), "link-flapping");
    // Nor does a clock that starts at 1970 keep a finding for ever.
    now = {"second boot", 100, 100};
    EXPECT_EQ(run_after(0), "link-flapping");
    EXPECT_EQ(run_after(one_day), "");
}

TEST_F(Runs, ErrorsCountByTheirRate) {
    run_after(0);
    EXPECT_EQ(run_after(300, 0, 120), "");
    ASSERT_EQ(run_after(300, 0, 1), "link-errors");
    EXPECT_EQ(findings[0].message,
              "on mlx5_0:1, symbol_error rose by 121 within the last 10 minutes (a sound link "
              "counts at most 120 an hour)");
    EXPECT_EQ(run_after(one_hour), "");
    EXPECT_EQ(run_after(one_day, 0, 24 * 120), "");
    EXPECT_EQ(run_after(one_day, 0, 24 * 121), "link-errors");
}

TEST_F(Runs, AResetAndTheErrorsOfAnOutageSayNothing) {
    run_after(0);
    EXPECT_EQ(run_after(60, -40, -8000), "");
    EXPECT_EQ(run_after(60, 1, 5000), "");
    card.ports[0].state = "DOWN";
    run_after(60, 0, 5000);
    card.ports[0].state = "ACTIVE";
    EXPECT_EQ(run_after(60, 0, 5000), "");
    EXPECT_EQ(run_after(60, 0, 5000), "link-errors");
}

TEST_F(Runs, AStuckCounterIsANoteWithItsReset) {
    settings = "fail=link-errors";
    reading().values = {{"link_downed", 255}, {"symbol_error", 65535}};
    ASSERT_EQ(run_after(0), "note:link-errors");
    EXPECT_THAT(findings[0].message, HasSubstr("link_downed=255, symbol_error=65535"));
    EXPECT_THAT(findings[0].remedy.commands, ElementsAre("perfquery -R -C mlx5_0 -P 1"));
    card.ports[0].link_layer = "Ethernet";
    EXPECT_EQ(run_after(60), "");
}

TEST_F(Runs, OnlyAPortThatJobsUseGivesAWarning) {
    others = {good_adapter("mlx5_1")};
    card.ports[0].state = "DOWN";
    run_after(0);
    EXPECT_EQ(run_after(60, 3), "note:link-flapping note:port-down");
    settings = "min_ports=2";
    EXPECT_EQ(run_after(0), "port-down link-flapping");

    settings = "ignore=port-down";
    card.ports[0].link_layer = "Ethernet";
    EXPECT_EQ(run_after(0), "");
    others.clear();
    EXPECT_EQ(run_after(0), "link-flapping");
}

TEST_F(Runs, TheFileStaysSmallHoweverOftenALinkFails) {
    run_after(0);
    for (int run = 0; run < 600; ++run) run_after(run < 300 ? 300 : 20, 1 - run % 2, 1);
    EXPECT_LT(stored.size(), 5000U);
    EXPECT_EQ(shown(findings), "link-flapping");
}

TEST_F(Runs, APortThatRefusesIsAskedOnceADayUnlessItHasAnswered) {
    const auto run_refused = [&] {
        Survey survey;
        survey.adapters = {card};
        survey.adapters[0].readings = {{1, "61234", {}, true, {}}};
        History history = read_history(stored).value();
        remember(history, survey, now);
        stored = write_history(history);
        return history;
    };
    const History history = run_refused();
    EXPECT_THAT(refusing_ports(history, {now.boot_id, one_day, 0}), ElementsAre("mlx5_0:1"));
    EXPECT_THAT(refusing_ports(history, {now.boot_id, now.uptime + one_day, 0}), IsEmpty());
    EXPECT_THAT(refusing_ports(history, {"second boot", 10, now.time}), IsEmpty());
    run_after(one_day);
    EXPECT_THAT(refusing_ports(run_refused(), now), IsEmpty());
    EXPECT_EQ(run_after(60, 3), "link-flapping");
    now = {"second boot", 10, now.time + 60};
    EXPECT_THAT(refusing_ports(run_refused(), now), IsEmpty());
}

TEST_F(Runs, TheStoredHistoryOpensWhole) {
    stored = read_file(IBP_SOURCE "/tests/stored/1.1/history.json", 1 << 20).text;
    const History history = read_history(stored).value();
    const json again = json::parse(write_history(history)).flatten();
    const json values = json::parse(stored).flatten();
    for (auto value = values.begin(); value != values.end(); ++value) {
        EXPECT_EQ(again.value(value.key(), json()), value.value()) << value.key();
    }
    now = history.written;
    EXPECT_THAT(refusing_ports(history, now), ElementsAre("mlx5_1:1"));
    reading().values = {{"link_downed", 7}, {"symbol_error", 900}};
    EXPECT_EQ(run_after(300, 1), "link-flapping link-errors");
}

// The probe and the file, on a made-up tree.
class Counted : public Command {
public:
    Counted() {
        tree.add_port("mlx5_0", 1);
        count("link_downed", "0");
    }

    void count(const std::string& counter, const std::string& value) const {
        tree.write(devices + "mlx5_0/ports/1/counters/" + counter, value + "\n");
    }

    std::string health(bool counters = true) {
        Request request{{configured("timeout=60s state_dir=" + folder)}, {}, {}};
        const HistoryFile file(folder, Milliseconds(60'000));
        request.inspection = {"health", "text",   "n1", false,      false,
                              false,    counters, "",   file.text()};
        const auto save = [&](const std::string& text) {
            return text.empty() ? "" : file.save(text + "\n");
        };
        last = inspect_node(request, {tree.path()}, save, Deadline(request.time_left));
        return shown(last.findings());
    }

    std::string folder = tree.path() + "/var/lib/state";
    Report last;
};

TEST_F(Counted, EachPhysicalCounterIsWatchedAndCongestionIsNot) {
    for (const std::string counter :
         {"symbol_error", "port_rcv_errors", "link_error_recovery", "local_link_integrity_errors",
          "excessive_buffer_overrun_errors", "port_xmit_discards", "port_xmit_wait"}) {
        count(counter, "0");
        ASSERT_EQ(forget_history(folder, Milliseconds(60'000)), "");
        ASSERT_EQ(health(), "");
        count(counter, "200");
        EXPECT_EQ(health(), starts_with(counter, "port_xmit") ? "" : "link-errors") << counter;
    }
}

TEST_F(Counted, RoceGoesByItsInterface) {
    tree.add_port("mlx5_0", 1, "4: ACTIVE", "Ethernet");
    tree.write(devices + "mlx5_0/ports/1/gid_attrs/ndevs/0", "eth2\n");
    const auto set = [&](const std::string& outages, const std::string& errors) {
        tree.write("sys/class/net/eth2/carrier_down_count", outages);
        tree.write("sys/class/net/eth2/statistics/rx_crc_errors", errors);
        return health();
    };
    EXPECT_EQ(set("2", "0"), "");
    count("link_downed", "9");
    EXPECT_EQ(set("2", "500"), "link-errors");
    EXPECT_EQ(set("5", "500"), "link-flapping link-errors");
    const std::string metrics = as_prometheus(last, 0);
    for (const char* sample :
         {R"(port_outages{device="mlx5_0",port="1"} 3)",
          R"(port_errors{device="mlx5_0",port="1",counter="rx_crc_errors"} 500)", "link_flapping 1",
          "link_errors 1", "acs_enabled 0"}) {
        EXPECT_THAT(metrics, HasSubstr("\nib_preflight_" + std::string(sample) + "\n"));
    }
}

TEST_F(Counted, ARefusedReadIsNotRepeated) {
    count("symbol_error", "N/A (no PMA)");
    EXPECT_EQ(health(), "");
    EXPECT_TRUE(last.facts.survey->adapters.at(0).readings.at(0).refused);
    EXPECT_EQ(health(), "");
    EXPECT_THAT(last.facts.survey->adapters.at(0).readings, IsEmpty());
}

TEST_F(Counted, WithoutCountersNothingIsReadOrWritten) {
    count("link_downed", "255");
    EXPECT_EQ(health(false), "");
    EXPECT_EQ(codes(), "");
    EXPECT_FALSE(exists(folder));
}

TEST_F(Counted, ADamagedFileCostsOnlyHistory) {
    for (const std::string& text :
         Strings{"", R"({"history":1,"ports":[{"age":"x"}]})", R"({"history":2})",
                 std::string(4096, '\0'), std::string(1 << 20, '['), std::string(5 << 20, ' ')}) {
        count("link_downed", "0");
        tree.write("var/lib/state/history.json", text);
        EXPECT_EQ(health(), "note:history-lost");
        count("link_downed", "3");
        EXPECT_EQ(health(), "link-flapping");
    }
}

TEST_F(Counted, NoWriteFollowsALink) {
    const std::string other = tree.write("other", "kept");
    tree.link("var/lib/state/history.json", other);
    tree.link("var/lib/state/history.new", other);
    health();
    EXPECT_EQ(health(), "");
    tree.link("var/lib/state/history.lock", tree.path() + "/absent");
    EXPECT_EQ(health(), "note:history-lost");
    EXPECT_EQ(read_file(other, 100).text, "kept");
    EXPECT_FALSE(exists(tree.path() + "/absent"));
}

TEST_F(Counted, AFolderThatOthersCanWriteIsNeitherReadNorWritten) {
    health();
    count("link_downed", "3");
    const std::string before = read_file(folder + "/history.json", 1 << 20).text;
    ASSERT_EQ(chmod(folder.c_str(), 01777), 0);
    EXPECT_EQ(health(), "note:history-lost");
    EXPECT_THAT(forget_history(folder, Milliseconds(60'000)), HasSubstr("others than"));
    EXPECT_EQ(read_file(folder + "/history.json", 1 << 20).text, before);
}

TEST_F(Counted, RootMakesNoFolderBelowAnotherUsers) {
    if (geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
    ASSERT_EQ(chown(tree.prepare("var/").c_str(), 65534, 65534), 0);
    ASSERT_EQ(health(), "note:history-lost");
    EXPECT_EQ(last.findings()[0].cause, "others than root can change " + tree.path() + "/var");
    EXPECT_FALSE(exists(tree.path() + "/var/lib"));
}

TEST_F(Counted, OfTwoRunsAtOnceTheSecondToFinishSavesNothing) {
    HistoryFile slow(folder, Milliseconds(60'000));
    health();
    EXPECT_EQ(slow.save(write_history(History())), "");
    count("link_downed", "3");
    EXPECT_EQ(health(), "link-flapping");
}

}  // namespace ibp::history_test
