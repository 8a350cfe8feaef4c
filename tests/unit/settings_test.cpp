#include <sys/stat.h>
#include <unistd.h>

#include "os/files.h"
#include "settings/hostlist.h"
#include "settings/plan.h"
#include "support.h"

namespace ibp::settings_test {

std::string canonical(const Configuration& configuration) {
    std::string text;
    for (const Setting& setting : setting_table()) {
        text += std::string(setting.key) + "=" + setting.show(configuration.settings) + "\n";
    }
    for (const Problem& problem : configuration.problems) {
        text += problem.where + ": " + problem.what + "\n";
    }
    return text;
}

std::string problem_in(const std::string& text) {
    const Configuration configuration = configured(text);
    const std::vector<Problem>& problems =
        configuration.problems.empty() ? configuration.problems_elsewhere : configuration.problems;
    return problems.empty() ? "" : problems[0].where + ": " + problems[0].what;
}

// The mode and the limits that root would act on.
std::string powers(const Configuration& configuration) {
    const Settings& settings = configuration.settings;
    return name_of(settings.mode) + " " + canonical_size(settings.memlock) +
           (settings.nofile ? " nofile=" + canonical_count(*settings.nofile) : "") +
           (settings.stack ? " stack=" + canonical_size(*settings.stack) : "");
}

bool matches(const std::string& list, const std::string& host) {
    return HostList::parse(list).value().matches(host);
}

Configuration load(const std::string& path, const std::string& arguments = "",
                   bool only_roots_file = false) {
    return load_settings({"n17", words_of(arguments), "plugstack.conf", only_roots_file, path});
}

TEST(Sizes, ReadAsAdministratorsWriteThem) {
    for (const char* text : {"unlimited", "Infinity", "-1"}) {
        EXPECT_EQ(parse_size(text), Limit::unlimited);
    }
    for (const char* text : {"64K", "64k", "64 KiB", "64kb", "65536B"}) {
        EXPECT_EQ(parse_size(text), Limit{65536}) << text;
    }
    EXPECT_EQ(parse_size("16gb"), Limit{16384 * MiB});
    EXPECT_EQ(parse_size("1.5G"), Limit{1536 * MiB});
    EXPECT_EQ(parse_size("0"), Limit{0});
}

TEST(Sizes, AmbiguousOrOverflowingOnesAreRefused) {
    for (const char* text : {"65536", "", "K", "-2", "8 MX", "1,5G", "1.024G", "1..2G", "8192T",
                             "16777215.1G", "99999999999999999999K"}) {
        EXPECT_EQ(parse_size(text), std::nullopt) << text;
    }
    EXPECT_THAT(problem_in("memlock=65536"), HasSubstr("a bare number could be KiB or bytes"));
}

TEST(SettingsFile, DefaultsAreThoseOfTheManual) {
    EXPECT_EQ(canonical(configured("")),
              "mode=fix\nuser_modes=off,observe,fix,strict,fabric\nmemlock=unlimited\nmin_memlock="
              "512M\nnofile=unset\nstack=unset\n"
              "link_layer=auto\nmin_ports=unset\nports=unset\nmin_rate=unset\nignore_devices="
              "unset\nignore=unset\nfail=unset\n"
              "check_jobs=all\nwhole_job=auto\nrequeue=2\ndrain=auto\ndrain_limit=10%\nhealth_user="
              "nobody\n"
              "probe=quick\ntimeout=5s\nfabric_timeout=30s\n"
              "max_flaps=3\nstate_dir=/var/lib/ib-preflight\n");
    EXPECT_EQ(configured("memlock=64M").settings.needed_memlock(), Limit{64 * MiB});
}

TEST(SettingsFile, NodesAlsoMatchesTheSchedulersNameForTheHost) {
    const TempFolder folder;
    SettingsSources sources{"ip-10-0-0-7.internal",
                            {},
                            "",
                            false,
                            folder.write("conf", "nodes=gpu[1-9] min_ports=8\n")};
    EXPECT_EQ(load_settings(sources).settings.min_ports, std::nullopt);
    sources.node = "gpu7";
    EXPECT_EQ(load_settings(sources).settings.min_ports, 8);
}

TEST(SettingsFile, SpellingMakesNoDifference) {
    const std::string clean = canonical(
        configured("mode=strict\nmemlock=8M\nports=mlx5_0:1,mlx5_1\nmin_rate=100 timeout=90s\n"));
    ASSERT_THAT(clean, HasSubstr("mode=strict\n"));
    for (const char* text : {
             "\ufeffMODE=Strict\r\nMemlock=8mb\r\nPorts=MLX5_0:1,mlx5_1\r\nmin-rate="
             "100G\r\ntimeout=1.5min",
             "mode = strict\tmemlock =\t8 MiB ports= mlx5_0:1, mlx5_1, min_rate=100 Gb/s "
             "timeout=90 # why\n",
             "mode=\"strict\"\r'memlock=8 MiB'\rports='mlx5_0:1 "
             "mlx5_1'\rmin_rate=100.0\rtimeout=90000ms",
             "mode=off\n\n  # it's later that wins\nmode\u00a0=\u00a0\u201cstrict\u201d "
             "memlock=8192K ports=mlx5_0:1 ,mlx5_1 min_rate=100 timeout=90sec",
         }) {
        EXPECT_EQ(canonical(configured(text)), clean) << text;
    }
}

TEST(SettingsFile, ATypoGetsItsFileLineAndNearestKey) {
    EXPECT_EQ(problem_in("\r\n# x\r\nmin_prots=2"),
              "site.conf:3: unknown key 'min_prots'; the nearest key is min_ports");
    EXPECT_EQ(problem_in("mode=stict"),
              "site.conf:1: mode takes off, observe, fix, strict or fabric, not 'stict'");
    EXPECT_EQ(problem_in("mode strict"),
              "site.conf:1: 'mode' is not key=value; the nearest key is mode");
    EXPECT_THAT(problem_in("mode=fix nodes=n1"), HasSubstr("must start its line"));
    EXPECT_THAT(problem_in("nodes=gpu*\nmode=off"), HasSubstr("its own line only"));
    EXPECT_THAT(problem_in(std::string("m\0o\0", 4)), HasSubstr("UTF-16"));
    for (const char* text :
         {"mode=", "=", "timeout=0", "timeout=11min", "min_ports=-1", "ports=a:0",
          "ignore=port_dwn", "nodes=n[3-1] mode=off", "mode=\"fix", "config=/x", "max_flaps=0",
          "state_dir=var/x", "state_dir=", "nofile=4k", "health_user=", "ignore_devices=mlx5_[0,1]",
          "ignore_devices=mlx5_[4-10]", "ignore_devices=mlx5_0:1"}) {
        EXPECT_THAT(problem_in(text), StartsWith("site.conf:1: ")) << text;
    }
}

TEST(SettingsFile, NoneWithATrailingCommaIsNoDevice) {
    EXPECT_THAT(configured("ports=none,").settings.ports, IsEmpty());
}

void expect_powers(const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& [text, expected] : cases) {
        const Configuration configuration = configured(text, "n17");
        EXPECT_EQ(powers(configuration), expected) << text;
        EXPECT_FALSE(make_plan(configuration, "", false).may_refuse()) << text;
    }
}

TEST(Typos, ABadWordVoidsOnlyItself) {
    expect_powers({{"mode=observe min_port=8", "observe unlimited"},
                   {"min_port=8 memlock=16G nofile=4096", "fix 16G nofile=4096"},
                   {"mode=off\nnodes=n17 mode=strict colour=red", "strict unlimited"},
                   {"mode=strict min_memlok=1G user_mode=off", "strict unlimited"},
                   {"mode=obsrve memlock=1X\nmode=strict memlock=2G", "strict 2G"}});
}

TEST(Typos, AMisspeltModeOrCapStillHolds) {
    expect_powers({{"mode=obsrve", "off unlimited"},
                   {"mode observe", "off unlimited"},
                   {"mode:observe", "off unlimited"},
                   {"mdoe=observe", "observe unlimited"},
                   {"modes=observe", "observe unlimited"},
                   {"mode=observe\nmdoe=strict", "observe unlimited"},
                   {"memlock=16GG", "fix 0"},
                   {"memlock=16777216", "fix 0"},
                   {"memlok=16G", "fix 16G"},
                   {"max_memlock=16G", "fix 16G"},
                   {"memlock=1G memlok=16G", "fix 1G"},
                   {"memlock=16G,mode=observe", "observe 0"},
                   {"nofile=9000 stack=1G\nnodes=n17 nofile=4k stak=8M", "fix unlimited stack=8M"},
                   {"config=/etc/other.conf", "off 0"}});
}

TEST(Typos, NoSingleWrongByteLiftsTheModeOrTheCap) {
    const std::string meant = "mode=observe memlock=16G";
    for (std::size_t at = 0; at < meant.size(); ++at) {
        for (char byte = 0; byte < 127; ++byte) {
            // These make a comment or another size, which nothing can tell from what was meant.
            if (contains(std::string_view("#0123456789tT"), byte)) continue;
            const std::string typed = std::string(meant).replace(at, 1, 1, byte);
            const Settings settings = configured(typed).settings;
            EXPECT_LE(settings.mode, Mode::observe) << printable(typed);
            EXPECT_LE(settings.memlock, Limit{16384 * MiB}) << printable(typed);
        }
    }
}

TEST(Typos, ALineForUnclearHostsOnlyLowers) {
    for (const std::string hosts :
         {"node=gpu* ", "host=gpu* ", "NodeName=gpu* ", "nodes gpu* ", "gpu*: ", "nodes=gpu[1- ",
          "probe=full nodes=gpu* ", "probe=full hosts=gpu* ", "nodes=gpu1 n[10-20] ",
          "nodes=gpu* probe=full nodes=n17 ", "nodes=n17 probe=full nodes=gpu* ", "nodes=gpu*\n\n",
          "nodes=gpu* probe=full \\\n"}) {
        const std::string raising =
            "mode=observe memlock=1G\n" + hosts + "mode=strict memlock=2G nofile=9000 min_ports=8";
        expect_powers({{raising, "observe 1G"},
                       {"mode=strict\n" + hosts + "mode=observe memlock=2G", "observe 2G"}});
        EXPECT_EQ(configured(raising, "n17").settings.min_ports, std::nullopt) << hosts;
    }
}

TEST(Typos, OneForOtherHostsChangesNothingHere) {
    for (const std::string line : {"min_port=8", "mode=of", "memlock=1", "gpu2 mode=off", "",
                                   "ignore_device=*", "probe=none nodes=login*"}) {
        const Configuration configuration = configured("mode=strict\nnodes=gpu1 " + line, "n17");
        EXPECT_EQ(canonical(configuration), canonical(configured("mode=strict"))) << line;
        EXPECT_THAT(configuration.in_doubt, IsEmpty()) << line;
        EXPECT_EQ(configuration.problems_elsewhere.size(), 1U) << line;
    }
    const std::string many = join(Strings(30, "nodes=gpu1 min_port=8\n"), "");
    EXPECT_EQ(configured(many + "min_rat=1", "n17").problems.size(), 1U);
}

TEST(Typos, OnlyConfigReportsOneForOtherHosts) {
    const TempFolder tree;
    tree.prepare("sys/");
    tree.write("etc/ib-preflight.conf", "min_ports=0\nnodes=elsewhere min_port=8\n");
    EXPECT_EQ(shell("ib-preflight check --sysroot " + tree.path()).status, 0);
    const Outcome outcome = shell("ib-preflight config --sysroot " + tree.path());
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("conf:2: unknown key 'min_port'"));
}

TEST(Typos, AFileThatIsNotObeyedRaisesNothingAndIsNotQuoted) {
    const TempFolder folder;
    const std::string open = folder.write("open", "mode=strict nofile=9000 secret");
    chmod(open.c_str(), 0666);
    for (const Configuration& configuration :
         {load(open, "", true), load(folder.path()), load("/nowhere", "config=/nowhere"),
          load(folder.link("dangling", "/nowhere")), load("/nowhere", "confg=" + open),
          load("/nowhere", "node=gpu* config=" + open),
          load(folder.write("utf16", std::string("m\0o\0", 4))),
          load(folder.write("large", std::string((1 << 20) + 1, '#')))}) {
        ASSERT_EQ(configuration.problems.size(), 1U);
        const std::string& what = configuration.problems[0].what;
        EXPECT_EQ(powers(configuration), "off 0") << what;
        EXPECT_EQ(configuration.settings.needed_memlock(), Limit{512 * MiB}) << what;
        EXPECT_THAT(what, testing::Not(HasSubstr("secret")));
    }
    EXPECT_EQ(powers(load(open, "mode=fix", true)), "fix 0");
    EXPECT_EQ(powers(load(open, "mode=fix memlock=1G", true)), "fix 1G");
}

TEST(Typos, OneInUserModesLetsNoUserRaiseWhatTheSiteDoesNot) {
    EXPECT_EQ(powers(load("/nowhere", "mode=observe user_modes=non stack=1G")), "observe 0");
    EXPECT_EQ(powers(load("/nowhere", "mode=fix user_modes=non")), "fix unlimited");
}

TEST(Typos, OneThatMayKeepTheProbeAwayDoes) {
    for (const char* text : {"probe=non", "ignore_devices=mlx5_[4-10]", "node=a ignore_devices=b",
                             "timeout=1h", "check_jobs=multinode", "mode=of"}) {
        EXPECT_FALSE(make_plan(configured(text), "", true).checks) << text;
        EXPECT_TRUE(make_plan(configured(text), "strict", true).checks) << text;
    }
    EXPECT_TRUE(make_plan(configured("min_port=8"), "", true).checks);
    EXPECT_TRUE(make_plan(configured("probe=non probe=full"), "", true).checks);
}

TEST(Typos, AWordWithoutItsEqualsSignIsNotLostInTheValueBeforeIt) {
    for (const char* text : {"min_ports=8 mode:observe", "min_ports=8 mode observe", "observe",
                             "min_ports=8 observe", "nodes=*, mode:off"}) {
        EXPECT_FALSE(make_plan(configured(text), "", false).raises()) << text;
    }
    EXPECT_LE(configured("min_ports=8 memlock 1M").settings.memlock, Limit{MiB});
    EXPECT_TRUE(probe_in_doubt(configured("ignore_devices=mlx5_0 mlx5_1")));
    EXPECT_THAT(configured("nodes=a, stack mode=off").problems, IsEmpty());
}

TEST(Typos, HealthAndRunKeepTheProbeAwayToo) {
    const TempFolder folder;
    const std::string config = " --config=" + folder.write("a.conf", "ignore_devices=mlx5_[4-10]");
    const Outcome health = shell("ib-preflight health --format=json" + config);
    EXPECT_EQ(health.status, 3);
    EXPECT_THAT(health.out, HasSubstr(R"("adapters":null)"));
    const std::string told = shell("ib-preflight run --min-ports=999" + config + " true").err;
    EXPECT_THAT(told, HasSubstr("[config-invalid]"));
    EXPECT_EQ(told.find("warning"), told.rfind("warning"));
}

TEST(Typos, OneThatTurnsTheToolOffIsLogged) {
    EXPECT_EQ(make_plan(configured("mode=of"), "", false).mode, Mode::observe);
    EXPECT_EQ(make_plan(configured("mode=off min_port=8"), "", false).mode, Mode::off);
}

TEST(SettingsFile, NodesLinesApplyToTheirHosts) {
    const std::string text =
        "min_ports=2\nnodes=gpu[01-16,20], big* min_ports=8\nnodes=login1 min_ports=unset";
    EXPECT_EQ(configured(text, "gpu07.cluster.example").settings.min_ports, 8);
    EXPECT_EQ(configured(text, "gpu17").settings.min_ports, 2);
    EXPECT_EQ(configured(text, "login1").settings.min_ports, std::nullopt);
    EXPECT_EQ(configured(text, "BIG3").sources.at("min_ports"), "site.conf:2");
}

TEST(SettingsFile, ArgumentsWinAndABadOneVoidsOnlyItself) {
    const TempFolder folder;
    const Configuration configuration =
        load(folder.write("a.conf", "mode=off probe=full"), "mode=strict memlok=1G timeout=2s");
    EXPECT_EQ(configuration.settings.mode, Mode::strict);
    EXPECT_EQ(configuration.settings.probe, Depth::full);
    EXPECT_EQ(configuration.settings.timeout, Milliseconds(2000));
    EXPECT_EQ(configuration.problems.at(0).where, "plugstack.conf");
    EXPECT_EQ(load("/nowhere", "config=" + folder.path() + "/a.conf").settings.mode, Mode::off);
    EXPECT_THAT(load("/nowhere", "nodes=n17 config=" + folder.path() + "/a.conf").problems,
                IsEmpty());
    EXPECT_EQ(load("/nowhere", "nodes=other mode=off").settings.mode, Mode::fix);
}

TEST(SettingsFile, OnlyTheDefaultFileMayBeMissing) {
    EXPECT_THAT(load("/nowhere").problems, IsEmpty());
    EXPECT_THAT(load("/nowhere", "config=/nowhere").problems.at(0).what, HasSubstr("No such file"));
}

TEST(SettingsFile, OneThatIsTooLargeOrNoFileIsRefused) {
    const TempFolder folder;
    EXPECT_THAT(load(folder.write("fits", std::string(1 << 20, '#'))).problems, IsEmpty());
    EXPECT_THAT(load(folder.write("large", std::string((1 << 20) + 1, '#'))).problems.at(0).what,
                HasSubstr("larger than 1 MiB"));
    ASSERT_EQ(mkfifo(folder.prepare("fifo").c_str(), 0600), 0);
    EXPECT_THAT(load(folder.path() + "/fifo").problems.at(0).what, HasSubstr("not a regular file"));
}

TEST(SettingsFile, RootObeysNoneThatOthersCanWriteOrSwap) {
    const TempFolder folder;
    const std::string path = folder.write("etc/a.conf", "mode=strict");
    const auto obeyed = [](const std::string& file) {
        return load(file, "", true).settings.mode == Mode::strict;
    };
    EXPECT_EQ(obeyed(path), geteuid() == 0);
    chmod(path.c_str(), 0664);
    EXPECT_FALSE(obeyed(path));
    chmod(path.c_str(), 0644);
    const std::string link = folder.link("open/b.conf", path);
    EXPECT_EQ(obeyed(link), geteuid() == 0);
    chmod((folder.path() + "/open").c_str(), 0777);
    EXPECT_FALSE(obeyed(link));
    EXPECT_FALSE(obeyed(folder.link("through.conf", "open/b.conf")));
    chmod((folder.path() + "/etc").c_str(), 0777);
    EXPECT_FALSE(obeyed(folder.link("c.conf", path)));
}

TEST(SettingsFile, TrustIsThatOfTheFileThatWasRead) {
    const TempFolder folder;
    const std::string path = folder.write("a.conf", "");
    const std::string link = folder.link("b.conf", path);
    EXPECT_EQ(read_file(link, 1).only_root_writes, geteuid() == 0);
    chmod(path.c_str(), 0646);
    EXPECT_FALSE(read_file(link, 1).only_root_writes);
}

TEST(HostLists, PaddingCounts) {
    EXPECT_TRUE(matches("n[01-16]", "n07"));
    EXPECT_FALSE(matches("n[01-16]", "n7"));
    EXPECT_FALSE(matches("n[1-16]", "n07"));
    EXPECT_TRUE(matches("n[08-100]", "n100"));
    EXPECT_TRUE(matches("r[1-2]n[1-4]-ib", "r2n4-ib"));
    EXPECT_FALSE(matches("n1", "n10"));
}

TEST(HostLists, RangesAndStarsAreNeverExpanded) {
    EXPECT_TRUE(matches("n[1-999999999999999999]", "n123456789012345678"));
    EXPECT_FALSE(matches(join(Strings(2000, "*a"), "") + "b", std::string(63, 'a')));
    EXPECT_EQ(HostList::parse("n[1-999999999]").value().expand(1000), std::nullopt);
    EXPECT_EQ(HostList::parse("n*").value().expand(1000), std::nullopt);
}

TEST(HostLists, FoldIntoWhatExcludeTakes) {
    EXPECT_EQ(fold_hosts({"n10", "n9", "n8", "gpu09", "gpu10", "gpu12", "login", "n8", "x1"}),
              "gpu[09-10,12],login,n[8-10],x1");
    EXPECT_EQ(fold_hosts({"n1", "n02", "n2"}), "n[1-2,02]");
    // Slurm 22.05 takes nothing after the last bracket, and no range of over 65,536 hosts.
    EXPECT_EQ(fold_hosts({"n1-ib", "n2-ib"}), "n1-ib,n2-ib");
    EXPECT_EQ(fold_hosts(HostList::parse("n[1-70000]").value().expand(70000).value()),
              "n[1-65536,65537-70000]");
}

TEST(HostLists, FoldEveryNumberForPeople) {
    for (const char* list : {"n[1-40]-ib", "x[1000-1003]c[0-7]s[0-7]b0n[0-1]",
                             "login,r1n[1-2],r2n1", "n[08-11].rack[1-2].example", "[1-3]"}) {
        EXPECT_EQ(fold_hosts_for_people(HostList::parse(list).value().expand(1000).value()), list);
    }
}

TEST(Plans, AUserPicksOnlyAnAllowedMode) {
    const Configuration site = configured("mode=strict user_modes=fix,strict");
    EXPECT_EQ(make_plan(site, "FIX", false).mode, Mode::fix);
    const Plan forbidden = make_plan(site, "off", false);
    EXPECT_EQ(forbidden.mode, Mode::strict);
    EXPECT_TRUE(forbidden.may_refuse());
    EXPECT_EQ(forbidden.complaint,
              "the mode 'off' is not allowed here; allowed modes: fix, strict");
    EXPECT_EQ(make_plan(configured("user_modes=none"), "\n", false).complaint,
              R"(there is no mode '\x0a'; allowed modes: none)");
}

TEST(Plans, ATypoRefusesOnlyAJobWhoseUserAskedForStrict) {
    const Configuration site = configured("mode=strict\ntypo=1");
    EXPECT_FALSE(make_plan(site, "", false).may_refuse());
    EXPECT_FALSE(make_plan(site, "fix", false).may_refuse());
    EXPECT_TRUE(make_plan(site, "strict", false).may_refuse());
}

TEST(Plans, MultiNodeSkipsAJobOfOneNodeUnlessItsUserPicksAMode) {
    const Configuration site = configured("check_jobs=multi-node");
    EXPECT_FALSE(make_plan(site, "", true).checks);
    EXPECT_TRUE(make_plan(site, "", false).checks);
    EXPECT_TRUE(make_plan(site, "fix", true).checks);
    EXPECT_TRUE(make_plan(configured(""), "", true).checks);
}

}  // namespace ibp::settings_test
