// What the lab's Slurm cannot readily be made to do. lab/strict.bats has the real one.

#include "jobs/requeue.h"

#include "support.h"

namespace ibp::requeue_test {

struct Controller {
    std::string follow_up(const std::string& settings = "") {
        Finding finding{code};
        finding.nodes = broken;
        finding.expects_repair = expects_repair;
        pending = false;
        const Request launch{
            make_plan(configured(settings), "strict", false), {}, {"42", "batch", "ann", "n1"}};
        return requeue_refused_job({launch, "", 1, "42_7", "", {finding}}, ask());
    }

    AskAboutJob ask() {
        return [this](const Strings& command, Deadline) -> ChildResult {
            const std::string line = join(command, " ");
            if (command[1] == "requeue" && failing != "scontrol requeue" && !cancelled) {
                pending = true;
                ++restarts;
            }
            if (line.find(failing) != std::string::npos) return {"", 1, "failed", "denied\n"};
            if (command[0] == "sinfo") return {nodes, 0, ""};
            if (command[0] == "squeue") {
                return {(comment.empty() ? "(null)" : comment) + "\n", 0, ""};
            }
            if (command[1] == "update") return update(command[2], command[3]);
            return {"JobId=42 JobName=x Requeue=0\n   " +
                        (pending ? "JobState=COMPLETING " + once_pending : "JobState=RUNNING") +
                        " " + fields + " Requeue=1 Partition=all Restarts=" +
                        std::to_string(restarts) + "\n   ExcNodeList=" + excluded +
                        "\n   NodeList=n1 NumTasks=1 CPUs/Task=1\n   Comment=" + comment + "\n",
                    0, ""};
        };
    }

    ChildResult update(const std::string& job, const std::string& change) {
        EXPECT_EQ(job, "JobId=42_7");
        const std::string value = change.substr(change.find('=') + 1);
        if (starts_with(change, "Comment=")) {
            comment = value;
            return {};
        }
        if (!pending) return {"", 1, "failed", "Job is no longer pending execution for job 42\n"};
        (starts_with(change, "ExcNodeList=") ? excluded : start) = value;
        return {};
    }

    std::string nodes = "all|idle|(null)|(null)|4|800|n[1-4]|\n";
    std::string fields, once_pending, comment, start;
    std::string excluded = "n4";
    std::string broken = "n1";
    Code code = Code::cq_failed;
    bool expects_repair = true;
    std::string failing = "none";
    int restarts = 0;
    bool cancelled = false;
    bool pending = false;
};

TEST(Requeue, MovesTwiceAndThenWaitsWithOnlyTheUsersExclusions) {
    Controller slurm;
    slurm.restarts = 9;  // preemptions
    slurm.comment = "\nmine; wait 500";
    EXPECT_EQ(slurm.follow_up(),
              "was requeued (1 of 2), and will run again without n1; do not submit it again");
    EXPECT_EQ(slurm.comment,
              "\nmine; wait 500 | ib-preflight: cq-failed on n1; requeue 1 of 2; excluded n1");
    slurm.broken = "n2";
    EXPECT_THAT(slurm.follow_up(), StartsWith("was requeued (2 of 2)"));
    EXPECT_EQ(slurm.excluded, "n[1-2,4]");
    slurm.broken = "n3";
    EXPECT_THAT(slurm.follow_up(), StartsWith("was requeued (wait 1)"));
    EXPECT_EQ(slurm.excluded + slurm.start, "n4");
    EXPECT_EQ(slurm.comment,
              "\nmine; wait 500 | ib-preflight: cq-failed on n3; requeue 2 of 2; wait 1; waiting "
              "for a repair, since it has moved 2 times");
    slurm.follow_up();
    const std::int64_t seconds = to_number(slurm.start.substr(4)).value_or(0);
    EXPECT_TRUE(seconds >= 150 && seconds <= 450) << slurm.start;
}

TEST(Requeue, FailsAfterAWeekOfWaiting) {
    Controller slurm;
    slurm.code = Code::fabric_split;
    std::chrono::minutes waited(0);
    for (int nth = 1; nth < 1000 && starts_with(slurm.follow_up(), "was requeued (wait"); ++nth) {
        waited += length_of_wait(nth);
    }
    EXPECT_EQ(waited / std::chrono::hours(1), 7 * 24);
    EXPECT_THAT(slurm.comment,
                HasSubstr("not requeued, since it has waited for a repair for a week"));
}

TEST(Requeue, CountsRestartsWhereTheCommentCannotBeSet) {
    Controller slurm;
    slurm.failing = "Comment=";
    slurm.restarts = 2;
    EXPECT_THAT(slurm.follow_up(), StartsWith("was requeued (wait 1)"));
    slurm.restarts = 174;
    EXPECT_THAT(slurm.follow_up(), StartsWith("was not requeued"));
}

TEST(Requeue, MovesOnlyToNodesThatCouldRunTheJob) {
    const auto moves = [](const std::string& others, const std::string& fields,
                          const std::string& once_pending = "") {
        Controller slurm;
        slurm.nodes = "all|allocated|gpu:4(S:0)|fast,ib|4|800|n1|\n" + others + "|n2|\n";
        slurm.fields = fields;
        slurm.once_pending = once_pending;
        const bool moved = starts_with(slurm.follow_up(), "was requeued (1 of 2)");
        EXPECT_EQ(slurm.excluded, moved ? "n[1,4]" : "n4");
        return moved;
    };
    const std::string small = "all|mixed|(null)|ib|2|400";
    EXPECT_TRUE(moves(small, "Features=ib MinMemoryNode=400M MinCPUsNode=2"));
    for (const char* needs : {"Features=fast", "TresPerNode=gres:gpu:1", "MinMemoryNode=500M",
                              "MinCPUsNode=3", "Reservation=course", "CPUs/Task=3"}) {
        EXPECT_FALSE(moves(small, needs)) << needs;
    }
    EXPECT_TRUE(moves("all|idle|gpu:4(S:1)|ib|4|800", "TresPerNode=gres:gpu:1"));
    EXPECT_FALSE(moves("all|idle+drain|gpu:4|fast,ib|4|800", ""));
    EXPECT_FALSE(moves(small, "NodeList=n[1-2] NumTasks=2"));
    EXPECT_TRUE(moves(small, "NodeList=n[1-2] NumTasks=2", "ReqTRES=cpu=2,node=1"));
}

TEST(Requeue, KeepsAJobWithinItsPoolAndFailsOneThatDemandsTheNode) {
    Controller pool;
    pool.fields = "ReqNodeList=n[1-2]";
    pool.follow_up();
    EXPECT_EQ(pool.excluded, "n[1,3-4]");
    Controller demand;
    demand.fields = "ReqNodeList=n1";
    EXPECT_EQ(demand.follow_up(), "was not requeued, since it demands n1 (--nodelist)");
}

TEST(Requeue, WaitsForNoNodeThatMayNeverHaveHadAnAdapter) {
    Controller slurm;
    slurm.expects_repair = false;
    EXPECT_THAT(slurm.follow_up(), StartsWith("was requeued (1 of 2)"));
    slurm.broken = "n[2-3]";
    EXPECT_THAT(slurm.follow_up(), StartsWith("was not requeued, since it cannot move"));
}

TEST(Requeue, SaysWhichCallFailed) {
    const auto without = [](const std::string& call) {
        Controller slurm;
        slurm.failing = call;
        return slurm.follow_up();
    };
    EXPECT_EQ(without("show"), "was not requeued, since scontrol failed (denied)");
    EXPECT_EQ(without("scontrol requeue"), "was not requeued, since scontrol failed (denied)");
    EXPECT_THAT(
        without("ExcNodeList"),
        HasSubstr("waits for a repair of n1, since Slurm refuses to exclude nodes (denied)"));
    // The nodes are private; or the controller requeues the job, but its answer is lost.
    for (const char* call : {"sinfo", "Incomplete"}) {
        EXPECT_THAT(without(call), StartsWith("was requeued (1 of 2)"));
    }
}

TEST(Requeue, DoesNotClaimToHaveRequeuedACancelledJob) {
    Controller slurm;
    slurm.cancelled = true;
    EXPECT_EQ(slurm.follow_up(), "was not requeued, since it had been ended");
}

TEST(Requeue, IsOffWhileTheSettingsHaveATypo) {
    Controller slurm;
    EXPECT_EQ(slurm.follow_up("requeue=2\nmin_port=1"), "");
    EXPECT_EQ(slurm.comment, "ib-preflight: cq-failed on n1");
}

TEST(Requeue, LiftsOnlyItsOwnExclusionAndNotOfANodeThatRefusedTheJobAgain) {
    Controller slurm;
    const auto lift = [&](const std::string& node, bool found_fit) {
        lift_exclusion("42_7", node, found_fit, slurm.ask(), Deadline(Milliseconds(60'000)));
        return slurm.excluded;
    };
    slurm.follow_up();
    EXPECT_EQ(lift("n4", false), "n[1,4]");
    EXPECT_EQ(lift("n1", true), "n4");
    slurm.follow_up();
    EXPECT_EQ(lift("n1", true), "n[1,4]");
    EXPECT_EQ(lift("n1", false), "n4");
    EXPECT_EQ(slurm.comment, "ib-preflight: cq-failed on n1; requeue 2 of 2");
}

}  // namespace ibp::requeue_test
