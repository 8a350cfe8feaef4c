// Each code has a case that gives it and a near miss that does not.

#include <cerrno>

#include "support.h"

namespace ibp::judge_test {

Findings findings_of(const Facts& facts, const std::string& settings = "", bool strict = true) {
    const Configuration configuration = configured(settings);
    return judge(facts, configuration, strict).findings;
}

std::string judged(const Facts& facts, const std::string& settings = "") {
    return shown(findings_of(facts, settings));
}

std::string judged_in_fix(const Facts& facts, const std::string& settings = "") {
    return shown(findings_of(facts, settings, false));
}

std::string judged_for_health(const Facts& facts, const std::string& settings = "") {
    return shown(judge_fitness(facts, configured(settings), false).findings);
}

std::string judged_as_strict(const Facts& facts, const std::string& settings = "") {
    return shown(judge_fitness(facts, configured(settings), true).findings);
}

Facts healthy() { return node_with({good_adapter("mlx5_0")}); }

Facts failing(Step step, int error) { return node_with({failed_adapter("mlx5_0", step, error)}); }

Facts eight_rails() {
    std::vector<Adapter> rails;
    for (int i = 0; i < 8; ++i) {
        rails.push_back(good_adapter("mlx5_" + std::to_string(i)));
        rails.back().ports[0].rate = 400'000;
    }
    return node_with(rails);
}

Facts unfinished(Facts facts, bool timed_out) {
    facts.survey->timed_out = timed_out;
    facts.survey->failure = timed_out ? "timed out" : "killed by signal 11";
    facts.survey->stage = facts.survey->adapters.empty() ? Stage::starting : Stage::adapters;
    return facts;
}

Adapter stuck_adapter(const std::string& name, const std::string& link_layer = "InfiniBand") {
    Adapter adapter = failed_adapter(name, Step::cq, 0, link_layer);
    adapter.trial.state = Trial::State::running;
    return adapter;
}

TEST(Memlock, IsLowBelowMinMemlock) {
    EXPECT_EQ(judged(limited_to(Limit{512 * MiB - 1}, healthy())), "memlock-low");
    EXPECT_EQ(judged(limited_to(Limit{512 * MiB}, healthy())), "");
    EXPECT_EQ(judged(limited_to(Limit{8 * MiB}, healthy()), "min_memlock=8M"), "");
    EXPECT_EQ(judged(limited_to(Limit{8 * MiB}, healthy()), "memlock=8M"), "");
}

TEST(Memlock, ExemptionAndRaiseAreNotes) {
    Facts facts = healthy();
    facts.exempt = true;
    EXPECT_EQ(judged(facts), "");
    EXPECT_EQ(judged(limited_to(Limit{64 * KiB}, facts)), "note:memlock-exempt");
    facts.limits->before = Limit{64 * KiB};
    EXPECT_EQ(judged(facts), "note:memlock-raised");
}

TEST(Memlock, IsBlamedForAFailedCallOnlyWhereTheArithmeticAgrees) {
    EXPECT_EQ(judged(limited_to(Limit{64 * KiB}, failing(Step::cq, ENOMEM))), "memlock-low");
    EXPECT_EQ(judged(limited_to(Limit{0}, failing(Step::mr, EPERM))), "memlock-low");
    EXPECT_EQ(judged(limited_to(Limit{8 * MiB}, failing(Step::cq, ENOMEM))),
              "memlock-low cq-failed");
    EXPECT_EQ(judged(limited_to(Limit{64 * KiB}, failing(Step::cq, EIO))), "memlock-low cq-failed");
}

TEST(Memlock, EachOriginHasItsOwnFix) {
    const auto told = [](const Origin& origin) {
        Facts facts = limited_to(Limit{64 * KiB}, healthy());
        facts.limits->origin = origin;
        const Finding finding = findings_of(facts).at(0);
        return finding.cause + " | " + finding.remedy.text + " | " +
               join(finding.remedy.commands, " ");
    };
    EXPECT_THAT(told({Origin::propagation}), HasSubstr("PropagateResourceLimitsExcept=MEMLOCK"));
    EXPECT_THAT(told({Origin::daemon, "pbs_mom", "pbs_mom.service"}),
                HasSubstr("`systemctl edit pbs_mom`"));
    EXPECT_THAT(told({Origin::daemon, "slurmd"}), HasSubstr("script that starts slurmd"));
    EXPECT_THAT(told({Origin::pam}), HasSubstr("/etc/security/limits.d"));
    EXPECT_THAT(told({Origin::container}), HasSubstr("--ulimit memlock=-1"));
    EXPECT_THAT(told({Origin::shell}), HasSubstr("start-up files"));
    EXPECT_THAT(told({}), HasSubstr("source of the limit is unknown"));
}

TEST(Memlock, ASettingThatRaisesTooLittleIsNamed) {
    Facts facts = limited_to(Limit{MiB}, healthy());
    facts.limits->before = Limit{0};
    EXPECT_EQ(findings_of(facts, "memlock=1M min_memlock=1G").at(0).cause,
              "the setting memlock=1M raises it no further");
}

TEST(Adapters, EachStepThatFailsHasItsCode) {
    EXPECT_EQ(judged(healthy()), "");
    EXPECT_EQ(judged(failing(Step::uverbs, 0)), "uverbs-missing");
    EXPECT_EQ(judged(failing(Step::node, ENOENT)), "device-node-missing");
    EXPECT_EQ(judged(failing(Step::node, EACCES)), "device-denied");
    EXPECT_EQ(judged(failing(Step::node, EPERM)), "device-denied");
    EXPECT_EQ(judged(failing(Step::node, EIO)), "open-failed");
    EXPECT_EQ(judged(failing(Step::provider, 0)), "provider-missing");
    EXPECT_EQ(judged(failing(Step::open, EIO)), "open-failed");
    EXPECT_EQ(judged(failing(Step::list, EMFILE)), "open-failed");
    EXPECT_EQ(judged(failing(Step::cq, ENOMEM)), "cq-failed");
    EXPECT_EQ(judged(failing(Step::mr, ENOMEM)), "mr-failed");
    EXPECT_EQ(judged(failing(Step::qp, ENOMEM)), "qp-failed");
    EXPECT_EQ(judged(failing(Step::loopback, EAGAIN)), "loopback-failed");
}

TEST(Adapters, OneFaultOnManyIsOneFinding) {
    Facts facts = node_with(
        {failed_adapter("a", Step::node, EACCES), failed_adapter("b", Step::node, EACCES)});
    ASSERT_EQ(judged(facts, "min_ports=2"), "device-denied");
    EXPECT_EQ(findings_of(facts)[0].subject.text(), "a,b");
    EXPECT_THAT(
        findings_of(facts)[0].remedy.commands,
        ElementsAre("chmod 666 /dev/infiniband/uverbs_a", "chmod 666 /dev/infiniband/uverbs_b"));

    facts =
        node_with({failed_adapter("a", Step::library, 0), failed_adapter("b", Step::library, 0)});
    facts.survey->host.library_error = "not found";
    EXPECT_EQ(judged(facts), "library-missing");
}

TEST(Adapters, ABrokenOneDoesNotTurnASparePortIntoAFailure) {
    EXPECT_EQ(judged(node_with({failed_adapter("a", Step::cq, EIO), down_adapter("b")})),
              "cq-failed note:port-down");
}

TEST(Adapters, OneThatIsHiddenOnPurposeIsANoteWhileEnoughAreLeft) {
    const auto beside_a_good_one = [](Step step, int error) {
        return node_with({good_adapter("a"), failed_adapter("b", step, error)});
    };
    EXPECT_EQ(judged(beside_a_good_one(Step::node, ENOENT)), "note:device-node-missing");
    EXPECT_EQ(judged(beside_a_good_one(Step::node, EPERM)), "note:device-denied");
    EXPECT_EQ(judged(beside_a_good_one(Step::node, ENOENT), "min_ports=2"), "device-node-missing");
    EXPECT_EQ(judged(beside_a_good_one(Step::node, EPERM), "ports=b"), "note:device-denied");
    EXPECT_EQ(judged(beside_a_good_one(Step::node, EACCES)), "device-denied");
}

TEST(Adapters, OnlyACgroupThatIsExhaustedExplainsEagain) {
    for (const auto& [step, code] :
         {std::pair(Step::open, "open-failed"), std::pair(Step::cq, "cq-failed")}) {
        Facts facts = node_with({good_adapter("a"), failed_adapter("b", step, EAGAIN)});
        EXPECT_EQ(judged(facts), code);
        facts.survey->adapters[1].exhausted_cgroup = "/sys/fs/cgroup/job/rdma.max";
        EXPECT_EQ(judged(facts), step == Step::open ? "note:cgroup-limit" : "cgroup-limit");
        EXPECT_THAT(findings_of(facts).at(0).remedy.text, HasSubstr("/sys/fs/cgroup/job/rdma.max"));
    }
}

TEST(Adapters, ErdmaReportsALowLimitAsEio) {
    Facts facts = failing(Step::cq, EIO);
    facts.survey->adapters[0].hardware.driver = "erdma";
    EXPECT_EQ(judged(limited_to(Limit{64 * KiB}, facts)), "memlock-low");
    EXPECT_EQ(judged(facts), "cq-failed");
}

TEST(Remedies, StartWithAContainerOnlyInOne) {
    Facts facts = node_with({good_adapter("a"), failed_adapter("b", Step::node, ENOENT),
                             failed_adapter("c", Step::provider, 0)});
    facts.survey->host.shm_free = 0;
    facts.survey->host.lacks_rdma_cm = true;
    for (const bool container : {false, true}) {
        facts.container = container;
        const Findings findings = findings_of(facts);
        ASSERT_EQ(findings.size(), 4U);
        for (const Finding& finding : findings) {
            const std::string first_advice = split(finding.remedy.text, ';')[0];
            EXPECT_EQ(first_advice.find("container") != std::string::npos, container)
                << first_advice;
            EXPECT_TRUE(!container || finding.remedy.commands.empty()) << first_advice;
        }
    }
}

TEST(Remedies, ForAPortThatIsDownFollowItsPhysicalState) {
    const auto told = [](const std::string& state, const std::string& physical, bool lacks_guid) {
        Adapter adapter = down_adapter("a");
        adapter.ports[0].state = state;
        adapter.ports[0].physical = physical;
        adapter.hardware.lacks_guid = lacks_guid;
        const Finding finding = findings_of(node_with({adapter})).at(0);
        return name_of(finding.code) + ": " + finding.remedy.text;
    };
    EXPECT_EQ(told("DOWN", "Polling", false), "port-down: check the cable and the switch port");
    EXPECT_THAT(told("DOWN", "Disabled", false), testing::MatchesRegex(".*cable.*switched off.*"));
    EXPECT_THAT(told("DOWN", "LinkUp", false), HasSubstr("state auto"));
    for (const char* state : {"DOWN", "INIT"}) {
        EXPECT_THAT(told(state, "LinkUp", true), testing::MatchesRegex("port-down: .*node_guid.*"));
    }
}

TEST(Remedies, SuggestEthernetOnlyWhereNoFabricPortIsUp) {
    Facts facts = eight_rails();
    facts.survey->adapters[5] = down_adapter("mlx5_5");
    facts.survey->adapters.push_back(good_adapter("mlx5_bond_0", "Ethernet"));
    EXPECT_EQ(findings_of(facts, "min_ports=8").at(0).remedy.text,
              "check the cable and the switch port");
}

TEST(Ignore, DropsOneCodeAndUncoversWhatThatStoodFor) {
    Facts facts = healthy();
    facts.survey->bare_cards.push_back({"0000:82:00.0", "", "mlx5_ib", BareCard::Kind::fabric});
    EXPECT_EQ(judged(facts, "min_ports=8 ignore=driver-missing"), "too-few-ports");
    facts.survey->adapters[0] = good_adapter("roce", "Ethernet");
    EXPECT_EQ(judged(facts, "ignore=driver-missing"), "");
    EXPECT_EQ(judged(facts, "ignore=driver-missing min_ports=1"), "too-few-ports");
    facts.survey->adapters.clear();
    EXPECT_EQ(judged(facts, "ignore=driver-missing"), "");

    facts = limited_to(Limit{64 * KiB}, failing(Step::cq, ENOMEM));
    ASSERT_EQ(judged(facts, "ignore=memlock-low"), "cq-failed");
    EXPECT_EQ(findings_of(facts, "ignore=memlock-low")[0].cause,
              "locked memory is limited to 64 KiB");

    EXPECT_EQ(judged(node_with({}), "ignore=no-adapter"), "");
    EXPECT_EQ(judged(node_with({}), "ignore=no-adapter min_ports=8"), "too-few-ports");
    EXPECT_EQ(judged(failing(Step::qp, EIO), "ignore=qp-failed min_rate=400"), "rate-low");
}

TEST(Fail, MakesFailuresOfWarningsUnlessTheyAreIgnored) {
    Facts facts = healthy();
    facts.survey->host.shm_free = 0;
    EXPECT_EQ(judged(facts, "fail=mtt-low"), "shm-low");
    EXPECT_EQ(judged(facts, "fail=shm-low"), "failure:shm-low");
    EXPECT_EQ(judged_for_health(facts, "fail=shm-low"), "failure:shm-low");
    EXPECT_EQ(judged(facts, "fail=shm-low ignore=shm-low"), "");
    for (const char* text : {"fail=config-invalid", "fail=pcie-limited"}) {
        EXPECT_EQ(configured(text).problems.size(), 1U) << text;
    }

    facts = node_with({good_adapter("a", "Ethernet"), good_adapter("spare", "Ethernet")});
    facts.survey->adapters[1].ports[0].lacks_address = true;
    EXPECT_EQ(judged(facts, "fail=roce-no-address"), "note:roce-no-address");

    facts = node_with({down_adapter("a")});
    facts.survey->adapters[0].ports[0].state = "INIT";
    EXPECT_EQ(judged_for_health(facts, "fail=no-subnet-manager"), "no-subnet-manager");
}

TEST(Judgements, KeepACensusThatOutlivesTheFacts) {
    std::optional<Judgement> original = judge(healthy(), {}, true);
    const Judgement copy = *original;
    original.reset();
    EXPECT_THAT(names_of(copy.census.value().ports), ElementsAre("mlx5_0:1"));
}

TEST(Probes, OneThatHangsOrDiesIsUnknownAndNothingElse) {
    EXPECT_EQ(judged(unfinished(node_with({}), true)), "probe-timeout");
    EXPECT_EQ(judged_in_fix(unfinished(node_with({}), false), "min_ports=8"), "probe-crashed");
    const Facts facts = unfinished(node_with({good_adapter("a"), stuck_adapter("b")}), true);
    EXPECT_EQ(judged(facts, "min_ports=2"), "probe-timeout");
    EXPECT_EQ(findings_of(facts).at(0).subject.text(), "b");
    EXPECT_EQ(
        judged(unfinished(node_with({good_adapter("a"), stuck_adapter("eth", "Ethernet")}), true)),
        "note:probe-timeout note:mixed-link-layers");
}

TEST(Probes, AdaptersThatWereNeverReachedAreNoPass) {
    Adapter waiting;
    waiting.name = "b";
    EXPECT_EQ(judged(unfinished(node_with({good_adapter("a"), waiting}), true), "ports=b"),
              "probe-timeout");
}

TEST(Probes, NoneJudgesLimitsAlone) {
    EXPECT_EQ(judged(limited_to(Limit{0}, node_with({down_adapter("a")})), "probe=none"),
              "memlock-low");
    EXPECT_EQ(judged(limited_to(Limit{0}, node_with({down_adapter("a")}))),
              "memlock-low port-down");
}

TEST(Ports, ASpareOneThatIsDownIsANote) {
    const Facts facts = node_with({good_adapter("a"), down_adapter("b")});
    EXPECT_EQ(judged(facts), "note:port-down");
    EXPECT_EQ(judged(facts, "min_ports=2"), "port-down");
    EXPECT_EQ(judged(facts, "ports=B:1"), "port-down");
    EXPECT_EQ(judged(facts, "ignore=port-down min_ports=2"), "");
}

TEST(Ports, ASpareOneIsNeverBlamedForAnotherFault) {
    Facts facts = node_with({down_adapter("a"), down_adapter("spare")});
    facts.survey->adapters[0].ports[0].state = "INIT";
    EXPECT_EQ(judged(facts), "no-subnet-manager note:port-down");
    EXPECT_EQ(judged_for_health(facts), "warning:no-subnet-manager note:port-down");
    facts.survey->adapters[0].ports[0].state = "";
    EXPECT_EQ(judged(facts), "unknown:port-down note:port-down");

    facts = node_with({good_adapter("a"), down_adapter("spare"), down_adapter("c")});
    EXPECT_EQ(judged(facts, "min_ports=2 ports=a,c"), "port-down note:port-down");
    EXPECT_EQ(judged(facts, "min_ports=2 ports=a,lost"), "too-few-ports note:port-down");
    facts.survey->adapters[0] = stuck_adapter("a");
    facts.survey->adapters[0].ports.clear();
    EXPECT_EQ(judged(unfinished(facts, true), "min_ports=4"), "probe-timeout note:port-down");
}

TEST(Ports, HiddenDevicesDoNotExcuseTheOneThatAJobWasGiven) {
    Facts facts = node_with({failed_adapter("a", Step::node, ENOENT), down_adapter("b")});
    EXPECT_EQ(judged(facts), "device-node-missing note:port-down");
    facts.survey->adapters[1].node.path = "/dev/infiniband/uverbs1";
    EXPECT_EQ(judged(facts), "device-node-missing port-down");
}

TEST(Ports, ADeviceNamedWithoutAPortNeedsOneOfThem) {
    Facts facts = healthy();
    Port second = down_adapter("").ports[0];
    second.number = 2;
    facts.survey->adapters[0].ports.push_back(second);
    EXPECT_EQ(judged(facts, "ports=mlx5_0"), "note:port-down");
    EXPECT_EQ(judged(facts, "ports=mlx5_0:2"), "port-down");
}

TEST(Ports, InitMeansNoSubnetManagerOnAFabricOnly) {
    for (const auto& [link_layer, code] :
         {std::pair("InfiniBand", "no-subnet-manager"), std::pair("Ethernet", "port-down")}) {
        Adapter adapter = down_adapter("a", link_layer);
        adapter.ports[0].state = "INIT";
        EXPECT_EQ(judged(node_with({adapter})), code);
    }
}

TEST(Ports, OneSlowOrDeadRailFailsByNameOnlyWhereTheSiteAsks) {
    const std::string site = "min_ports=8 min_rate=400";
    Facts facts = eight_rails();
    EXPECT_EQ(judged(facts, site), "");
    facts.survey->adapters[3].ports[0].rate = 0;
    EXPECT_EQ(judged(facts, site), "");
    facts.survey->adapters[3].ports[0].rate = 200'000;
    EXPECT_EQ(judged(facts), "");
    ASSERT_EQ(judged(facts, site), "rate-low");
    EXPECT_EQ(findings_of(facts, site)[0].message, "mlx5_3:1 runs at 200 Gb/s; min_rate is 400");
    facts.survey->adapters[3] = down_adapter("mlx5_3");
    EXPECT_EQ(judged(facts), "note:port-down");
    ASSERT_EQ(judged(facts, site), "port-down");
    EXPECT_EQ(findings_of(facts, site)[0].subject.text(), "mlx5_3:1");
}

TEST(Ports, TooFewIsWhatNothingElseExplains) {
    EXPECT_EQ(judged(eight_rails(), "min_ports=9"), "too-few-ports");
    EXPECT_EQ(judged(eight_rails(), "ports=mlx5_9"), "too-few-ports");
    EXPECT_EQ(judged(node_with({}), "min_ports=8 ports=mlx5_0"), "no-adapter");
    Facts facts = eight_rails();
    facts.survey->bare_cards.push_back({"0000:82:00.0", "", "mlx5_ib", BareCard::Kind::fabric});
    EXPECT_EQ(judged(facts), "note:driver-missing");
    EXPECT_EQ(judged(facts, "min_ports=10"), "driver-missing");
    EXPECT_EQ(judged(facts, "ports=mlx5_9"), "driver-missing");
}

TEST(Ports, ALiveManagementNicHidesNoDeadFabric) {
    Facts facts = node_with({down_adapter("ib"), good_adapter("eth", "Ethernet")});
    ASSERT_EQ(judged(facts), "port-down");
    EXPECT_THAT(findings_of(facts)[0].remedy.text, HasSubstr("link_layer=ethernet"));
    EXPECT_EQ(judged(facts, "link_layer=ethernet"), "note:port-down");
    EXPECT_EQ(judged(facts, "ports=eth"), "note:port-down");

    facts = node_with({good_adapter("eth", "Ethernet")});
    EXPECT_EQ(judged(facts, "link_layer=infiniband"), "no-adapter");
    facts.survey->bare_cards.push_back(
        {"0000:82:00.0", "mlx5_core", "mlx5_ib", BareCard::Kind::fabric});
    EXPECT_EQ(judged_in_fix(facts), "driver-missing");
}

TEST(Ports, DevicesThatDoNotCountGiveOnlyNotes) {
    EXPECT_EQ(judged(node_with({good_adapter("efa", "Unknown"),
                                failed_adapter("eth", Step::cq, EIO, "Ethernet")})),
              "note:cq-failed note:mixed-link-layers");
}

TEST(Ports, RoceNeedsAnAddressOnEnoughOfThem) {
    Facts facts = node_with({good_adapter("a", "Ethernet"), good_adapter("b", "Ethernet")});
    EXPECT_EQ(judged(facts), "");
    facts.survey->adapters[0].ports[0].lacks_address = true;
    EXPECT_EQ(judged(facts), "note:roce-no-address");
    EXPECT_EQ(judged(facts, "min_ports=2"), "roce-no-address");
}

TEST(NodesWithoutRdma, AreSilentOutsideStrictUnlessSomeIsExpected) {
    Facts no_library = node_with({failed_adapter("irdma0", Step::library, 0, "Ethernet")});
    no_library.survey->host.library_error = "not found";
    Facts no_driver = node_with({});
    no_driver.survey->bare_cards.push_back(
        {"0000:82:00.0", "mlx5_core", "mlx5_ib", BareCard::Kind::ethernet});
    for (const auto& [node, code] : {
             std::pair(node_with({}), "no-adapter"),
             std::pair(node_with({down_adapter("irdma0", "Ethernet")}), "port-down"),
             std::pair(node_with({failed_adapter("irdma0", Step::provider, 0, "Ethernet")}),
                       "provider-missing"),
             std::pair(no_library, "library-missing"),
             std::pair(no_driver, "driver-missing"),
         }) {
        EXPECT_EQ(judged_in_fix(limited_to(Limit{0}, node)), "") << code;
        EXPECT_EQ(judged_in_fix(node, "min_ports=1"), code);
        EXPECT_EQ(judged(node), code);
        EXPECT_EQ(judged(node, "min_ports=0"), "") << code;
    }
    EXPECT_EQ(judged_in_fix(node_with({down_adapter("ib")})), "port-down");
}

TEST(Hosts, MttIsLowUnderThreeQuartersOfMemory) {
    const auto with = [](int log_num_mtt, std::int64_t mib) {
        Facts facts = healthy();
        facts.survey->host = {"", "", mib << 20, 4096, log_num_mtt, 3, -1, false};
        return judged(facts);
    };
    EXPECT_EQ(with(0, 44000), "mtt-low");
    EXPECT_EQ(with(20, 43000), "");
    EXPECT_EQ(with(24, 262125), "");
    EXPECT_EQ(with(-1, 262125), "");
}

TEST(Hosts, ShmAndRdmaCm) {
    Facts facts = healthy();
    facts.survey->host.shm_free = 256 * MiB;
    EXPECT_EQ(judged(facts), "");
    --facts.survey->host.shm_free;
    facts.survey->host.lacks_rdma_cm = true;
    EXPECT_EQ(judged(facts), "shm-low note:rdma-cm-missing");
}

TEST(Hosts, TheDefaultPrefixMattersOnTwoActivePorts) {
    Facts facts = node_with({good_adapter("a"), good_adapter("b")});
    facts.survey->adapters[0].ports[0].gid_prefix = "fe80:0000:0000:0000";
    EXPECT_EQ(judged(facts), "");
    facts.survey->adapters[1].ports[0].gid_prefix = "fe80:0000:0000:0000";
    EXPECT_EQ(judged(facts), "note:default-gid-prefix");
}

TEST(Hosts, PcieIsHeldAgainstThePortsDataRate) {
    const auto with = [](std::int64_t port, std::int64_t pcie) {
        Facts facts = healthy();
        facts.survey->adapters[0].ports[0].rate = port;
        facts.survey->adapters[0].hardware.pcie_rate = pcie;
        return judged(facts);
    };
    EXPECT_EQ(with(100'000, 63'015), "note:pcie-limited");
    EXPECT_EQ(with(100'000, 126'030), "");
    EXPECT_EQ(with(40'000, 32'000), "");
}

TEST(Containers, ThatLackTheLibraryOnARoceNodeAreToldWhenAUserAsks) {
    Facts facts =
        limited_to(Limit{64 * KiB}, node_with({failed_adapter("a", Step::library, 0, "Ethernet")}));
    facts.survey->host.library_error = "no such file";
    facts.container = true;
    EXPECT_EQ(judged_in_fix(facts), "");
    facts.asked = true;
    EXPECT_EQ(judged_in_fix(facts), "library-missing");
    EXPECT_EQ(judged_in_fix(facts, "min_ports=0"), "");
    facts.container = false;
    EXPECT_EQ(judged_in_fix(facts), "");
}

TEST(Settings, ABadOneIsAWarning) { EXPECT_EQ(judged(healthy(), "typo=1"), "config-invalid"); }

TEST(Health, FailsOnlyWhatWouldRefuseEveryUser) {
    EXPECT_EQ(judged_for_health(failing(Step::node, EACCES)), "device-denied");
    EXPECT_EQ(judged_for_health(failing(Step::node, EACCES), "typo=1"),
              "unknown:device-denied config-invalid");
    Facts facts = failing(Step::node, EACCES);
    facts.survey->adapters[0].node = {"/dev/infiniband/uverbs0", "", 0660, 0, 120};
    EXPECT_EQ(judged_for_health(facts), "unknown:device-denied");

    facts = node_with({down_adapter("a")});
    facts.survey->adapters[0].ports[0].state = "INIT";
    EXPECT_EQ(judged_for_health(facts, "min_ports=1"), "warning:no-subnet-manager");
}

TEST(Health, ItsOwnLimitCountsOnlyIfItIsTheSchedulers) {
    Facts facts = limited_to(Limit{8 * MiB}, healthy());
    EXPECT_EQ(judged_for_health(facts), "warning:memlock-low");
    EXPECT_EQ(judged_for_health(limited_to(Limit{0}, failing(Step::mr, EPERM))),
              "unknown:memlock-low");
    facts.limits->origin = {Origin::daemon, "slurmd"};
    EXPECT_EQ(judged_for_health(facts), "memlock-low");
}

Adapter in_state(const std::string& name, const std::string& state) {
    Adapter adapter = down_adapter(name);
    adapter.ports[0].state = state;
    return adapter;
}

TEST(Health, AsStrictFailsWhatPlainHealthOnlyWarnsOf) {
    struct Row {
        Facts facts;
        std::string settings;
        std::string plain;
        std::string as_strict;
    };
    for (const Row& row : std::vector<Row>{
             {node_with({}), "", "", "no-adapter"},
             {node_with({down_adapter("a", "Ethernet")}), "", "", "port-down"},
             {node_with({failed_adapter("a", Step::provider, 0, "Ethernet")}), "", "",
              "provider-missing"},
             {unfinished(node_with({stuck_adapter("a")}), true), "", "probe-timeout",
              "failure:probe-timeout"},
             {unfinished(node_with({}), false), "", "probe-crashed", "failure:probe-crashed"},
             {node_with({in_state("a", "")}), "", "unknown:port-down", "port-down"},
             {node_with({good_adapter("a"), in_state("b", "INIT")}), "min_ports=2",
              "warning:no-subnet-manager", "no-subnet-manager"}}) {
        SCOPED_TRACE(row.as_strict);
        const std::string strict = row.settings + " mode=strict";
        const std::string warned = std::string(trim(row.plain + " strict-would-refuse"));
        EXPECT_EQ(judged_for_health(row.facts, row.settings), row.plain);
        EXPECT_EQ(judged_for_health(row.facts, strict), warned);
        EXPECT_EQ(judged_as_strict(row.facts, row.settings), row.as_strict);
        EXPECT_EQ(judged_as_strict(row.facts, strict), row.as_strict);
        // With a typo, strict refuses nothing.
        const Configuration typo = configured(strict + "\nxyzzy=1");
        EXPECT_EQ(verdict_of(judge_fitness(row.facts, typo, true).findings), Verdict::unknown);
        EXPECT_FALSE(
            has(judge_fitness(row.facts, typo, false).findings, Code::strict_would_refuse));
    }
}

TEST(Health, AsStrictSparesWhatMayNotStopEveryJobOfThisNodeAlone) {
    Facts for_a_group = failing(Step::node, EACCES);
    for_a_group.survey->adapters[0].node = {"/dev/infiniband/uverbs0", "", 0660, 0, 120};
    for (const Facts& facts :
         {healthy(), for_a_group, limited_to(Limit{8 * MiB}, healthy()),
          node_with({in_state("a", "INIT"), good_adapter("management", "Ethernet")}),
          node_with({good_adapter("a"), in_state("spare", "INIT")})}) {
        const std::string plain = judged_for_health(facts);
        EXPECT_EQ(judged_as_strict(facts), plain);
        EXPECT_EQ(judged_for_health(facts, "mode=strict"), plain);
    }
    EXPECT_EQ(judged_as_strict(node_with({}), "min_ports=0"), "");
}

TEST(Health, TheWarningOfStrictIsNoSecondFindingAndObeysTheSite) {
    EXPECT_EQ(judged_for_health(failing(Step::node, EACCES), "mode=strict"), "device-denied");
    EXPECT_EQ(judged_for_health(node_with({}), "mode=strict ignore=no-adapter"), "");
    EXPECT_EQ(judged_for_health(node_with({}), "mode=strict ignore=strict-would-refuse"), "");
    EXPECT_EQ(judged_for_health(node_with({}), "mode=strict fail=strict-would-refuse"),
              "failure:strict-would-refuse");
}

}  // namespace ibp::judge_test
