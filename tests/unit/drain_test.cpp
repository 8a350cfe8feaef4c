// Races and failures that a real controller cannot be made to give on demand. lab/drain.bats has
// the real one.

#include "jobs/drain.h"

#include <atomic>
#include <mutex>
#include <random>
#include <thread>

#include "support.h"

namespace ibp::drain_test {

constexpr const char* our_reason = "ib-preflight: port-down: mlx5_0:1 is DOWN";

class Controller {
public:
    struct Node {
        std::string state = "idle";
        std::string reason = "none";
        std::string since = "Unknown";
        Strings partitions = {"all", "long"};
    };

    explicit Controller(int count) {
        for (int number = 1; number <= count; ++number) nodes["n" + std::to_string(number)];
    }

    DrainResult drain(const std::string& node, const std::string& limit) {
        const auto ask = [this](const Strings& command, Deadline) {
            const std::string call = join(command, " ");
            if (!answers(call)) return ChildResult{"", -1, "did not end in time"};
            const std::lock_guard<std::mutex> one_at_a_time(mutex_);
            return ChildResult{command[0] == "sinfo" ? listing() : update(command), 0, ""};
        };
        return drain_within_limit(node, our_reason,
                                  configured("drain_limit=" + limit).settings.drain_limit, ask);
    }

    std::size_t drained() const {
        return static_cast<std::size_t>(std::count_if(nodes.begin(), nodes.end(), [](auto& node) {
            return node.second.state == "idle+drain";
        }));
    }

    std::map<std::string, Node> nodes;
    int updates = 0;
    // Runs before each call.
    std::function<bool(const std::string&)> answers = [](const std::string&) { return true; };

private:
    std::string listing() const {
        std::string text;
        for (const auto& [name, node] : nodes) {
            for (const std::string& partition : node.partitions) {
                text +=
                    join({partition, name, "1", node.state, node.since, node.reason}, "|") + "\n";
            }
        }
        return "sinfo: warning: a line that is no node's\n" + text;
    }

    std::string update(const Strings& command) {
        ++updates;
        const auto value = [&](std::size_t at) {
            return command.at(at).substr(command[at].find('=') + 1);
        };
        nodes.at(value(2)) = value(3) == "DRAIN"
                                 ? Node{"idle+drain", value(4), std::to_string(std::time(nullptr))}
                                 : Node();
        return "";
    }

    std::mutex mutex_;
};

bool is_drain(const std::string& call) { return call.find("State=DRAIN") != std::string::npos; }

TEST(Draining, NodesThatAllFindRoomAtOnceLeaveExactlyTheLimitDrained) {
    constexpr int count = 60;
    Controller controller(count);
    std::atomic<unsigned> draining{0};
    // All have counted before any drains, and the drains then span more than a second.
    controller.answers = [&](const std::string& call) {
        if (!is_drain(call)) return true;
        std::mt19937 random(++draining);
        while (draining < count) std::this_thread::sleep_for(Milliseconds(5));
        std::this_thread::sleep_for(Milliseconds(random() % 1500));
        return true;
    };
    std::map<std::string, DrainResult> results;
    std::vector<std::thread> runs;
    for (int number = 1; number <= count; ++number) {
        const std::string name = "n" + std::to_string(number);
        runs.emplace_back([&controller, name, &result = results[name]] {
            result = controller.drain(name, "10%");
        });
    }
    for (std::thread& run : runs) run.join();

    EXPECT_EQ(controller.drained(), 6U);
    for (const auto& [name, result] : results) {
        EXPECT_EQ(result.out_of_service, controller.nodes[name].state != "idle") << name;
    }
}

TEST(Draining, OnlyOurOwnDrainsCountAndAShareIsRoundedUp) {
    Controller controller(11);
    controller.nodes["n1"] = {"idle+drain", "NHC: disk | fan", "5"};
    controller.nodes["n2"] = {"down+drain+not_responding", our_reason, "5"};
    EXPECT_EQ(controller.drain("n3", "1").account,
              "is not drained: drain_limit=1 is reached, with 1 node drained");
    EXPECT_FALSE(controller.drain("n3", "9%").out_of_service);
    EXPECT_FALSE(controller.drain("n3", "0").out_of_service);
    EXPECT_EQ(controller.updates, 0);
    EXPECT_TRUE(controller.drain("n3", "10%").out_of_service);
    EXPECT_EQ(controller.nodes["n3"].reason, our_reason);
}

TEST(Draining, AShareHoldsInEachPartitionAndCountsOnlyNodesThatArePoweredUp) {
    Controller controller(40);
    controller.nodes["n1"] = {"idle+drain", our_reason, "5", {"all", "gpu"}};
    controller.nodes["n2"].partitions = {"all", "gpu"};
    EXPECT_EQ(
        controller.drain("n2", "10%").account,
        "is not drained: drain_limit=10% is reached, with 1 node drained in the partition gpu");
    for (int number = 11; number <= 40; ++number) {
        controller.nodes["n" + std::to_string(number)].state = "idle+cloud+powered_down";
    }
    EXPECT_FALSE(controller.drain("n3", "10%").out_of_service);
    EXPECT_TRUE(controller.drain("n3", "11%").out_of_service);
}

TEST(Draining, EachNodeOfALineCounts) {
    const auto ask = [](const Strings&, Deadline) {
        return ChildResult{
            "gpu|g[01-18]|18|idle|Unknown|none\n"
            "gpu|g[19-20]|2|idle+drain|5|ib-preflight: port-down\n"
            "gpu|g[21-99]|79|idle+cloud+powered_down|Unknown|none\n",
            0, ""};
    };
    const DrainLimit limit = configured("drain_limit=10%").settings.drain_limit;
    EXPECT_EQ(
        drain_within_limit("g07", our_reason, limit, ask).account,
        "is not drained: drain_limit=10% is reached, with 2 nodes drained in the partition gpu");
}

TEST(Draining, ANodeThatIsOutOfServiceOrUnknownIsNotTouched) {
    Controller controller(2);
    for (const char* state : {"mixed+drain", "down", "idle+fail"}) {
        for (const char* reason : {"new disk", our_reason}) {
            controller.nodes["n1"] = {state, reason, "5"};
            EXPECT_TRUE(controller.drain("n1", "0").out_of_service) << state;
        }
    }
    for (const char* name : {"ALL", "n[1-2]", "n3"}) {
        EXPECT_EQ(controller.drain(name, "2").account,
                  "is not drained: sinfo lists no node of this name");
    }
    EXPECT_EQ(controller.updates, 0);
}

TEST(Draining, TheReasonOfANodeThatStillTakesJobsIsKeptInOurs) {
    Controller controller(1);
    controller.nodes["n1"] = {"mixed+reboot_requested", "new kernel", "5"};
    EXPECT_TRUE(controller.drain("n1", "1").out_of_service);
    EXPECT_EQ(controller.nodes["n1"].reason, std::string(our_reason) + " (was: new kernel)");
}

TEST(Draining, OurOwnEarlierReasonDoesNotPileUp) {
    for (const std::string others : {"", " (was: new kernel)"}) {
        Controller controller(1);
        controller.nodes["n1"] = {"idle", "ib-preflight: no-adapter" + others, "5"};
        EXPECT_TRUE(controller.drain("n1", "1").out_of_service);
        EXPECT_EQ(controller.nodes["n1"].reason, our_reason + others);
    }
}

TEST(Draining, ADrainThatSomeoneElseHasTakenOverIsNotTakenBack) {
    Controller controller(2);
    controller.answers = [&](const std::string&) {
        if (controller.updates == 0) return true;
        controller.nodes["n1"] = {"idle+drain", our_reason, "5"};
        controller.nodes["n2"].reason = std::string(our_reason) + ", ticket 7";
        return true;
    };
    EXPECT_TRUE(controller.drain("n2", "1").out_of_service);
    EXPECT_EQ(controller.drained(), 2U);
}

TEST(Draining, ADrainThatCannotBeCountedIsTakenBack) {
    Controller controller(2);
    controller.answers = [&](const std::string& call) {
        return controller.updates == 0 || call.find("n2") != std::string::npos;
    };
    const DrainResult result = controller.drain("n2", "1");
    EXPECT_EQ(result.account,
              "is not drained, and took its drain back: sinfo failed: did not end in time");
    EXPECT_FALSE(result.out_of_service);
    EXPECT_EQ(controller.drained(), 0U);
}

// Slurm would answer a failed prolog with a drain of its own, past any limit.
TEST(Draining, AControllerThatStopsAnsweringFailsNoProlog) {
    Controller controller(1);
    const auto account = [&] {
        const DrainResult result = controller.drain("n1", "1");
        EXPECT_FALSE(result.out_of_service);
        return result.account;
    };
    controller.answers = [](const std::string&) { return false; };
    EXPECT_EQ(account(), "is not drained: sinfo failed: did not end in time");
    controller.answers = [](const std::string& call) { return !is_drain(call); };
    EXPECT_EQ(account(), "is not drained: scontrol failed: did not end in time");
    controller.answers = [&](const std::string&) { return controller.updates == 0; };
    EXPECT_EQ(account(),
              "may be left drained, since the drained nodes could not be counted: sinfo failed: "
              "did not end in time");
}

TEST(DrainLimits, AreACountOrAShare) {
    const auto out_of_2000 = [](const std::string& text) {
        const Configuration configuration = configured(text);
        EXPECT_THAT(configuration.problems, IsEmpty()) << text;
        return configuration.settings.drain_limit.out_of(2000);
    };
    EXPECT_EQ(out_of_2000(""), 200U);
    EXPECT_EQ(out_of_2000("drain_limit=7"), 7U);
    EXPECT_EQ(out_of_2000("drain-limit = 2.5 %"), 50U);
    EXPECT_EQ(out_of_2000("drain_limit=0.01%"), 1U);
    EXPECT_EQ(out_of_2000("drain_limit=0%"), 0U);
    EXPECT_EQ(out_of_2000("drain_limit=100%"), 2000U);
    for (const std::string value : {"", "0.1", "101%", "-1", "2,5%", "ten", "5 nodes", "%"}) {
        EXPECT_EQ(configured("drain_limit=" + value).problems.size(), 1U) << value;
    }
}

}  // namespace ibp::drain_test
