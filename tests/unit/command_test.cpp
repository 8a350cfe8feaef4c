// The built command, on made-up trees and captures.

#include "command.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "os/fd.h"
#include "os/files.h"
#include "report/report.h"

namespace ibp::command_test {

TEST_F(Command, ReportsAllThreeFaultsOfAConnectXNode) {
    for (const int port : {1, 2}) {
        tree.add_port("mlx4_0", port);
        tree.write(devices + "mlx4_0/ports/" + std::to_string(port) + "/gids/0",
                   "fe80:0000:0000:0000:0002:c903:00f9:bfa1\n");
    }
    tree.write("proc/meminfo", "MemTotal:       268416000 kB\n");
    tree.write("sys/module/mlx4_core/parameters/log_mtts_per_seg", "3\n");
    EXPECT_EQ(codes(), "default-gid-prefix");

    tree.write("sys/module/mlx4_core/parameters/log_num_mtt", "0\n");
    tree.write("sys/class/net/ib0/type", "32\n");
    tree.write("usr/lib64/libdaplofa.so.2", "");
    tree.write("etc/rdma/dat.conf",
               "# DAT v2.0\r\n"
               "good-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"ib0 0\" \"\"\r\n"
               "good-mlx4 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"mlx4_0 2\" \"\"\r\n"
               "ofa-ib1\tu2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"ib1 0\" \"\"\r\n"
               "ofa-mthca u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 \"mthca0 1\" \"\"\r\n"
               "OpenIB u1.2 nonthreadsafe default libdaplscm.so.1 dapl.1.2 \"mlx4_0 3\" \"\"\r\n");
    ASSERT_EQ(codes(), "mtt-low default-gid-prefix dat-conf-stale");
    const json findings = report()["findings"];
    EXPECT_THAT(findings[0]["message"], HasSubstr("only 32768 MiB of this node's 262125 MiB"));
    EXPECT_THAT(findings[0]["remedy"],
                HasSubstr("options mlx4_core log_num_mtt=24 log_mtts_per_seg=3"));
    EXPECT_EQ(findings[2]["message"],
              "/etc/rdma/dat.conf has stale entries: ofa-ib1 (no interface ib1); ofa-mthca (no "
              "device mthca0); "
              "OpenIB (no port mlx4_0:3, no library libdaplscm.so.1)");
    EXPECT_EQ(check().status, 0);
}

TEST_F(Command, PassesEveryCaptureOfARealNode) {
    const char* captures = IBP_CAPTURES;
    if (!exists(captures)) GTEST_SKIP() << "there are no captures in " << captures;
    int count = 0;
    for (const std::string& name : list_folder(captures)) {
        if (name.find(".tar.gz") == std::string::npos) continue;
        ++count;
        const TempFolder folder;
        const Outcome outcome =
            shell("tar -C " + folder.path() + " -xf " + shell_word(join({captures, name}, "/")) +
                  " && ib-preflight --sysroot " + folder.path());
        EXPECT_THAT(outcome.out, testing::ContainsRegex("PASS, [1-8] usable ports?\n")) << name;
        EXPECT_EQ(outcome.status, 0) << name;
    }
    EXPECT_GT(count, 0);
}

TEST_F(Command, NineAdaptersFitEightyColumnsWorstFirst) {
    for (int i = 0; i < 8; ++i) {
        tree.add_port("mlx5_" + std::to_string(i), 1,
                      i == 3   ? "1: DOWN"
                      : i == 5 ? "2: INIT"
                               : "4: ACTIVE");
    }
    tree.add_port("mlx5_bond_0", 1, "4: ACTIVE", "Ethernet");
    tree.write("etc/hostname", "gpu07.example\n");
    tree.write("etc/ib-preflight.conf", "nodes=gpu[01-16] min_ports=8\n");
    const Outcome outcome = check();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out,
                testing::MatchesRegex("gpu07: FAIL.*PORT.*mlx5_bond_0:1.*failure "
                                      ".port-down.*failure .no-subnet-manager.*note .*"));
    for (const std::string& line : split(outcome.out, '\n')) EXPECT_LE(line.size(), 80U) << line;
}

TEST_F(Command, ATreeCannotHangItOrLeadItOutside) {
    tree.add_port("mlx5_0", 1);
    const TempFolder outside;
    tree.link(devices + "mlx5_0/fw_ver", outside.write("secret", "secret"));
    tree.link(devices + "mlx5_0/ports/1/rate",
              "../../../../../../../../../.." + outside.write("rate", "1 Gb/sec"));
    tree.link(devices + "loop", "loop");
    tree.link(devices + "mlx5_0/device", "/sys/class/infiniband/mlx5_0/device/x");
    for (const char* name :
         {"sys/class/infiniband/mlx5_0/node_type", "etc/dat.conf", "etc/hostname"}) {
        ASSERT_EQ(mkfifo(tree.prepare(name).c_str(), 0600), 0);
    }
    EXPECT_EQ(codes("--min-rate=100"), "");
    EXPECT_EQ(report()["adapters"][1]["firmware"], nullptr);
}

TEST_F(Command, OnlyATreesRegularFilesAreRead) {
    tree.add_port("mlx5_0", 1);
    const std::string path = tree.prepare(devices + "mlx5_0/fw_ver");
    unlink(path.c_str());
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    const Fd pipe(open(path.c_str(), O_RDWR | O_CLOEXEC));
    ASSERT_TRUE(write_all(pipe.get(), "secret"));
    EXPECT_EQ(report()["adapters"][0]["firmware"], nullptr);
}

TEST_F(Command, InputPastTheLimitsGetsAClearMessage) {
    tree.add_port("mlx5_0", 1);
    tree.write("etc/dat.conf", std::string((1 << 20) + 1, '#'));
    EXPECT_THAT(check().out, HasSubstr("larger than 1 MiB"));
    tree.write(devices + "mlx5_0/fw_ver", std::string(4096, '1'));
    EXPECT_EQ(check().status, 0);
    tree.write(devices + "mlx5_0/fw_ver", std::string(4097, '1'));
    EXPECT_THAT(report()["findings"][0]["cause"], HasSubstr("fw_ver is longer than a page"));
    EXPECT_EQ(check().status, 3);

    for (int i = 1; i <= 1024; ++i) tree.prepare(devices + "skipped" + std::to_string(i) + "/");
    EXPECT_EQ(report()["findings"][0]["cause"], "there are more than 1024 devices");
    ASSERT_EQ(rmdir(tree.prepare(devices + "skipped1").c_str()), 0);
    EXPECT_EQ(codes("--ignore-devices='*'"), "no-adapter");
}

TEST_F(Command, OddNamesStayText) {
    tree.add_port("a\033[2J\n\"\\\xff", 1, "1: DOWN");
    tree.write("etc/hostname", "n\033\xfe\n");
    EXPECT_EQ(report()["findings"][0]["subject"], R"(a\x1b[2J\x0a"\\xff:1)");
    EXPECT_EQ(report()["node"], R"(n\x1b\xfe)");
    for (const std::string& line : split(check().out, '\n')) EXPECT_EQ(printable(line), line);
}

TEST_F(Command, JsonIsOneLineThatStartsWithWhoseItIs) {
    tree.add_port("mlx5_0", 1);
    tree.write("proc/sys/kernel/hostname", "n17\n");
    const std::string line = check("--format JSON").out;
    EXPECT_THAT(line, StartsWith(R"({"schema":1,"node":"n17","verdict":"pass",)"));
    EXPECT_EQ(line.find('\n'), line.size() - 1);
    // Later releases add keys to these of the first.
    const json first = R"({"adapters":[{"driver":null,"firmware":null,"name":"mlx5_0","ports":[
        {"counted":true,"link_layer":"InfiniBand","port":1,"rate_gbps":400.0,"state":"ACTIVE",
        "usable":true}],"probe":"untried"}],"findings":[],"library":null,"memlock":null})"_json;
    for (const json& change : json::diff(first, json::parse(line))) {
        EXPECT_EQ(change["op"], "add") << change;
    }
}

TEST_F(Command, ConfigShowsEachSettingWithItsSource) {
    tree.add_port("mlx5_0", 1);
    tree.write("etc/ib-preflight.conf", "MemLock = 2 GiB\nnodes=gpu* min_ports=8\n");
    const std::string config = "ib-preflight --sysroot " + tree.path() + " config";
    const std::string text = shell(config + " --node gpu1 --probe=full").out;
    EXPECT_THAT(text,
                testing::MatchesRegex("mode=fix +# default.*memlock=2G +# [^ ]*conf:1.*min_ports=8 "
                                      "+# [^ ]*conf:2.*probe=full +# command line.*"));
    EXPECT_THAT(configured(text).problems, IsEmpty());
    EXPECT_THAT(shell(config + " --suggest").out,
                HasSubstr(" min_ports=1 ports=mlx5_0:1 min_rate=400\n"));

    tree.write("etc/ib-preflight.conf", "\nmemlok=2G\n");
    for (const Outcome& outcome : {shell(config), check()}) {
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(
            outcome.err,
            HasSubstr("ib-preflight.conf:2: unknown key 'memlok'; the nearest key is memlock"));
    }
}

TEST_F(Command, BadUsageExitsTwoWithOneLine) {
    for (const char* arguments :
         {"--nonsense", "chekc", "--format=line", "--min-rate=fast", "--sysroot=/nowhere", "run",
          "run --mdoe=fix -- true", "run --mode=strct -- true", "health --timeout=0",
          "summary /nowhere", "summary --expect='n*'", "--internal-probe", "--internal-launch x",
          "check --from=/nowhere", "check --from=", "capture --format=text"}) {
        const Outcome outcome = shell(std::string("ib-preflight ") + arguments);
        EXPECT_EQ(outcome.status, 2) << arguments;
        EXPECT_THAT(outcome.out + outcome.err, testing::MatchesRegex("ib-preflight: [^\n]*\n"))
            << arguments;
    }
    EXPECT_THAT(shell("ib-preflight --version").out,
                testing::MatchesRegex(
                    "ib-preflight [0-9.]+( \\(plugin for Slurm [0-9]{2}\\.[0-9]{2}\\))?\n"));
}

TEST_F(Command, RunEndsAsEnvDoes) {
    const std::string run = "ib-preflight run --ignore-devices='*' ";
    EXPECT_EQ(shell(run + "-- /nowhere").status, 127);
    EXPECT_EQ(shell(run + "-- /").status, 126);
    EXPECT_EQ(shell(run + "--mode strict -- true").status, 125);
    EXPECT_EQ(shell(run + "echo --mode -- x").out, "--mode -- x\n");
    EXPECT_EQ(shell(run + "-- sh -c 'exit 9' <&- >&- 2>&-").status, 9);
    EXPECT_EQ(shell(run + "--config=/nowhere -- echo ran").out, "ran\n");
}

TEST_F(Command, AVerdictThatCannotBeWrittenIsNoPass) {
    tree.add_port("mlx5_0", 1);
    EXPECT_EQ(check(">/dev/full").status, 3);
}

TEST(Monitoring, PromtoolAcceptsTheMetricsAndTheAlerts) {
    if (shell("command -v promtool").status != 0) GTEST_SKIP() << "promtool is not installed";
    const Facts facts = node_with({good_adapter("mlx5_0"), down_adapter(printable("a\"\\\n\xff"))});
    const Configuration configuration = configured("a=1 b=2");
    const std::string metrics =
        as_prometheus({Plan{configuration}, facts, judge(facts, configuration, true)}, 1700000000);
    EXPECT_THAT(metrics,
                HasSubstr(R"(ib_preflight_port_usable{device="a\"\\\\x0a\\xff",port="1"} 0)"));
    EXPECT_THAT(metrics, HasSubstr("ib_preflight_verdict{verdict=\"pass\"} 1\n"));
    const TempFolder folder;
    const Outcome outcome =
        shell("promtool check metrics <" + folder.write("metrics", metrics) +
              " && promtool check rules " + shell_word(IBP_SOURCE "/packaging/alerts.yml"));
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Monitoring, TheLineStartsWithErrorForAFailureOnly) {
    const auto line = [](const Facts& facts) {
        return as_line({Plan(), facts, judge(facts, {}, true)});
    };
    EXPECT_EQ(line(node_with({good_adapter("a")})), "OK ib-preflight\n");
    EXPECT_EQ(line(node_with({down_adapter("it's")})),
              "ERROR ib-preflight: port-down: it_s:1 is DOWN Polling, not ACTIVE\n");
    Facts crashed = node_with({});
    crashed.survey->stage = Stage::starting;
    EXPECT_THAT(line(crashed), StartsWith("UNKNOWN ib-preflight: probe-crashed"));
}

TEST(Flags, MayStandBeforeTheirSubcommandAndBeforeNoOther) {
    EXPECT_THAT(shell("ib-preflight -h health").out, HasSubstr("--as-strict"));
    EXPECT_THAT(shell("ib-preflight --help").out, Not(HasSubstr("--as-strict")));
    EXPECT_THAT(shell("ib-preflight --format=LINE --as-strict health --min-ports=0").out,
                HasSubstr(" ib-preflight"));
    EXPECT_THAT(shell("ib-preflight --health-user check config").out,
                HasSubstr("health_user=check"));
    for (const std::string words :
         {"--as-strict", "--as-strict config", "--format=line", "--mode=fix summary",
          "--from=a --sysroot=/", "config --suggest --node=a", "helth", "check -- a", "run",
          "run --", "run --nothing true"}) {
        const Outcome outcome = shell("ib-preflight " + words);
        EXPECT_EQ(outcome.status, 2) << words;
        EXPECT_THAT(outcome.err, HasSubstr(" --help`")) << words;
    }
}

TEST(Flags, OfRunEndWhereItsCommandBegins) {
    for (const std::string start : {"run --mode=off --", "run --mode off", "--mode=off run"}) {
        EXPECT_EQ(shell("ib-preflight " + start + " echo health --mode -- '[a,b]' ++ --help").out,
                  "health --mode -- [a,b] ++ --help\n");
    }
}

}  // namespace ibp::command_test
