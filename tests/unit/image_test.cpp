#include "launch/answer/image.h"

#include <cerrno>

#include "launch/answer/messages.h"
#include "support.h"

namespace ibp::image_test {

Facts sound() { return node_with({good_adapter("a")}); }

Facts failing_at(Step step, int error = 0, const std::string& link_layer = "InfiniBand") {
    Facts facts = node_with({failed_adapter("a", step, error, link_layer)});
    if (step == Step::library) facts.survey->host.library_error = "no such file";
    return facts;
}

Facts with_nccl_conf(Facts facts) {
    facts.survey->job.assignments = {{"NCCL_IB_HCA", "absent", "/etc/nccl.conf", 1}};
    return facts;
}

struct Launch {
    std::string settings = "mode=strict";
    std::string picked = {};
    bool several_nodes = true;

    Plan plan() const { return make_plan(configured(settings), picked, false); }

    Answer answer_to(const Facts& facts) const {
        const Judgement strict = judge(facts, plan().configuration, true);
        Answer answer{without_notes(judge(facts, plan().configuration, plan().strict()).findings),
                      without_notes(strict.findings)};
        answer.usable_ports = static_cast<std::int64_t>(strict.census.value().usable());
        return answer;
    }

    Answer in(const Facts& image, const Facts& host) const {
        const Answer seen = answer_to(image);
        return for_image(seen, calls_for_the_host(seen) ? answer_to(host) : seen, plan(),
                         several_nodes);
    }

    std::string finds(const Facts& image, const Facts& host) const {
        return shown(in(image, host).findings);
    }
};

TEST(AnImage, ThatCannotUseASoundNodeIsToldWhatToChange) {
    for (const auto& [image, advice] : std::vector<std::pair<Facts, std::string>>{
             {failing_at(Step::library), "install libibverbs1"},
             {failing_at(Step::provider), "upgrade ibverbs-providers"},
             {failing_at(Step::cq, EINVAL), "upgrade ibverbs-providers"},
             {failing_at(Step::node, ENOENT), "--container-mounts=/dev/infiniband"},
             {node_with({}), "MELLANOX_VISIBLE_DEVICES=all"}}) {
        for (const char* mode : {"mode=fix", "mode=strict"}) {
            const Findings findings = Launch{mode}.in(image, sound()).findings;
            ASSERT_EQ(shown(findings), "container-no-rdma") << advice;
            EXPECT_EQ(findings[0].remedy.who, "user");
            EXPECT_THAT(findings[0].remedy.text, HasSubstr(advice));
        }
    }
}

TEST(AnImage, IsRefusedOnlyUnderAModeThatItsUserPicked) {
    for (const auto& [launch, refused] :
         std::vector<std::pair<Launch, bool>>{{{"mode=strict"}, false},
                                              {{"mode=fabric"}, false},
                                              {{"mode=strict", "fix"}, false},
                                              {{"mode=fix", "strict"}, true},
                                              {{"mode=strict", "fabric"}, true}}) {
        const Answer answer = launch.in(failing_at(Step::library), sound());
        EXPECT_EQ(is_refused(launch.plan(), answer.findings), refused) << launch.picked;
        EXPECT_EQ(answer.under_strict.empty(), !refused);
        EXPECT_FALSE(other_nodes_may_lack(answer.findings.at(0)));
        EXPECT_THAT(job_message({launch.plan(), {}, {}}, answer.findings),
                    HasSubstr(refused ? "job refused: the container" : "warning: the container"));
    }
}

TEST(AnImage, IsToldNothingWhereItNeedsNoMore) {
    const Facts bare = failing_at(Step::library);
    EXPECT_EQ((Launch{"mode=fix", "strict", false}.finds(bare, sound())), "");
    EXPECT_EQ(Launch{"ignore=container-no-rdma"}.finds(bare, sound()), "");
    EXPECT_EQ(Launch{}.finds(sound(), bare), "");
    EXPECT_EQ(Launch{"mode=fix"}.finds(node_with({}), node_with({})), "");
    EXPECT_EQ(Launch{"mode=strict min_ports=2"}.finds(
                  sound(), node_with({good_adapter("a"), good_adapter("b")})),
              "");
}

TEST(AnImage, OnRoceIsWarnedUnderFixOnlyIfTheHostUsesRdma) {
    const Facts bare = failing_at(Step::library, 0, "Ethernet");
    const Launch fix{"mode=fix"};
    EXPECT_EQ(fix.finds(bare, node_with({good_adapter("a", "Ethernet")})), "container-no-rdma");
    EXPECT_EQ(fix.finds(bare, bare), "");
}

TEST(AnImage, IsNotBlamedForTheNode) {
    const Facts denied = failing_at(Step::node, EACCES);
    EXPECT_EQ(Launch{}.finds(denied, denied), "device-denied");
    EXPECT_EQ(Launch{}.finds(failing_at(Step::node, ENOENT), denied), "device-denied");
    EXPECT_EQ(Launch{}.finds(node_with({}), node_with({})), "no-adapter");
    const Facts broken = failing_at(Step::cq, EIO);
    EXPECT_EQ(Launch{}.finds(broken, failing_at(Step::library)), "cq-failed");
    EXPECT_EQ(Launch{}.finds(failing_at(Step::library), broken), "cq-failed container-no-rdma");
}

TEST(AnImage, ShowsAHungDriverOnlyWhereTheHostCannotReachIt) {
    Facts hung = failing_at(Step::cq);
    hung.survey->adapters[0].trial.state = Trial::State::running;
    hung.survey->stage = Stage::adapters;
    hung.survey->timed_out = true;
    Facts slow = node_with({});
    slow.survey->stage = Stage::library;
    slow.survey->timed_out = true;
    const Launch launch;
    const Answer blind = launch.answer_to(failing_at(Step::library));
    EXPECT_TRUE(is_conclusive(launch.answer_to(hung), blind));
    EXPECT_EQ(launch.finds(hung, failing_at(Step::library)), "probe-timeout");
    EXPECT_FALSE(is_conclusive(launch.answer_to(hung), launch.answer_to(sound())));
    EXPECT_FALSE(is_conclusive(launch.answer_to(slow), blind));
}

TEST(AnImage, IsJudgedByItsOwnSettingsAndNotTheHosts) {
    const Findings own = Launch{}.in(with_nccl_conf(sound()), sound()).findings;
    ASSERT_EQ(shown(own), "env-disables-rdma");
    EXPECT_EQ(own[0].remedy.who, "user");
    EXPECT_THAT(own[0].remedy.text, StartsWith("in the image, "));
    EXPECT_EQ(Launch{}.finds(failing_at(Step::library), with_nccl_conf(sound())),
              "container-no-rdma");
}

TEST(AnUnseenImage, HasTheHostsVerdictButForItsLibrariesAndFiles) {
    const auto finds = [](const Facts& host, const Strings& variables = {}) {
        return shown(for_unseen_image(Launch{}.answer_to(host), variables).findings);
    };
    EXPECT_EQ(finds(failing_at(Step::library)), "");
    EXPECT_EQ(finds(failing_at(Step::provider)), "");
    EXPECT_EQ(finds(with_nccl_conf(sound())), "");
    EXPECT_EQ(finds(failing_at(Step::node, EACCES)), "device-denied");
    Facts by_variable = sound();
    by_variable.environment["NCCL_IB_HCA"] = "absent";
    EXPECT_EQ(finds(by_variable, {"NCCL_IB_HCA=absent"}), "env-disables-rdma");
}

TEST(HealthBesidePyxis, FailsNoHostForItsLibrary) {
    for (Facts facts : {failing_at(Step::library), failing_at(Step::provider)}) {
        const auto verdict = [&] {
            return verdict_of(judge_fitness(facts, configured("mode=strict"), true).findings);
        };
        EXPECT_EQ(verdict(), Verdict::fail);
        facts.survey->plugin.pyxis = "/d/pyxis.conf";
        EXPECT_EQ(verdict(), Verdict::pass);
    }
}

TEST(HealthBesidePyxis, AdvisesARenameOnlyWhereThatMendsTheOrder) {
    const auto findings = [](const std::string& ours, const std::string& pyxis) {
        Facts facts = sound();
        facts.survey->plugin.before_pyxis = ours;
        facts.survey->plugin.pyxis = pyxis;
        return judge_fitness(facts, configured(""), false).findings;
    };
    EXPECT_THAT(findings("", "/d/pyxis.conf"), IsEmpty());
    EXPECT_THAT(findings("/d/ib-preflight.conf", "/d/pyxis.conf").at(0).remedy.commands,
                ElementsAre("mv /d/ib-preflight.conf /d/zz-ib-preflight.conf"));
    for (const char* pyxis : {"/plugstack.conf", "/d/zzz.conf", "/d/ib-preflight.conf"}) {
        EXPECT_THAT(findings("/d/ib-preflight.conf", pyxis).at(0).remedy.commands, IsEmpty());
    }
}

}  // namespace ibp::image_test
