#include <sys/socket.h>

#include <array>
#include <thread>

#include "fabric/pmi/pmi1.h"
#include "os/files.h"
#include "support.h"

namespace ibp::rendezvous_test {

Deadline ample() { return Deadline(Milliseconds(60000)); }
Deadline brief() { return Deadline(Milliseconds(20)); }

std::string message_of(const RendezvousFailure& failure) {
    if (!failure) return "no failure";
    return (failure->timed_out ? "timed out: " : "") + failure->message;
}

// Sets variables until it is destroyed.
class Variables {
public:
    explicit Variables(std::map<std::string, std::string> values) : values_(std::move(values)) {
        for (const auto& [name, value] : values_) setenv(name.c_str(), value.c_str(), 1);
    }
    ~Variables() {
        for (const auto& variable : values_) unsetenv(variable.first.c_str());
    }

private:
    std::map<std::string, std::string> values_;
};

// The test plays the launcher, and mostly writes its answers before they are asked for.
class Pmi1Test : public testing::Test {
protected:
    Pmi1Test() {
        std::array<int, 2> ends{-1, -1};
        EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
        launcher = Fd(ends[0]);
        client = std::make_unique<Pmi1>(Fd(ends[1]));
    }

    void answer(const std::string& text) const { EXPECT_TRUE(write_all(launcher.get(), text)); }

    // What has come since the last call.
    std::string requests() const {
        std::array<char, 4096> buffer{};
        const ssize_t size = recv(launcher.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
    }

    std::string join(const std::string& rank = "1", const std::string& size = "4",
                     const std::string& mapping = "rc=0 value=(vector,(0,4,1))") {
        answer("cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n");
        answer("cmd=my_kvsname rc=0 kvsname=7.0\ncmd=get_result " + mapping + "\n");
        EXPECT_EQ(message_of(client->join(rank, size, ample())), "no failure");
        return requests();
    }

    Fd launcher;
    std::unique_ptr<Pmi1> client;
};

TEST_F(Pmi1Test, SpeaksAsSlurmExpects) {
    EXPECT_EQ(join(),
              "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get_my_kvsname\n"
              "cmd=get kvsname=7.0 key=PMI_process_mapping\n");
    answer("cmd=put_result rc=0\ncmd=barrier_out rc=0\ncmd=get_result rc=0 value=theirs\n");
    answer("cmd=finalize_ack rc=0\n");
    EXPECT_FALSE(client->put("card", "ours", ample()));
    EXPECT_FALSE(client->barrier(ample()));
    EXPECT_EQ(client->get(3, "card", ample()).text, "theirs");
    client->finish(ample());
    EXPECT_EQ(requests(),
              "cmd=put kvsname=7.0 key=card-1 value=ours\ncmd=barrier_in\n"
              "cmd=get kvsname=7.0 key=card-3\ncmd=finalize\n");
}

TEST_F(Pmi1Test, UnderstandsMpiexec) {
    answer("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n");
    answer("cmd=my_kvsname kvsname=kvs_812_0_55_n1\n");
    answer("cmd=get_result rc=0 msg=success value=(vector,(0,2,1))\ncmd=barrier_out\n");
    answer("cmd=get_result rc=-1 msg=key_card-0_not_found value=unknown\n");
    ASSERT_FALSE(client->join("2", "4", ample()));
    EXPECT_FALSE(client->first_on_node());
    EXPECT_FALSE(client->barrier(ample()));
    EXPECT_EQ(message_of(client->get(0, "card", ample()).failure),
              "the launcher does not have the value \"card\" of rank 0");
}

TEST_F(Pmi1Test, TheLargestPutFitsOneOfSlurmsReads) {
    answer("cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=" + std::string(64, 'k') + "\n");
    answer("cmd=get_result rc=1\ncmd=put_result rc=0\n");
    ASSERT_FALSE(client->join(std::to_string(max_ranks - 1), std::to_string(max_ranks), ample()));
    requests();
    EXPECT_FALSE(
        client->put(std::string(max_key_bytes, 'k'), std::string(max_value_bytes, 'v'), ample()));
    EXPECT_LE(requests().size(), 1024U);
}

TEST_F(Pmi1Test, SendsNothingThatPmiCannotHold) {
    join();
    for (const std::string& value :
         Strings{"", "a b", "a=b", "a\nb", "\xff", std::string(max_value_bytes + 1, 'v')}) {
        EXPECT_THAT(message_of(client->put("k", value, ample())), StartsWith("PMI cannot hold"));
    }
    for (const std::string& key : Strings{"", "a-1", std::string(max_key_bytes + 1, 'k')}) {
        EXPECT_TRUE(client->put(key, "v", ample()));
        EXPECT_TRUE(client->get(0, key, ample()).failure);
    }
    EXPECT_EQ(requests(), "");
}

TEST_F(Pmi1Test, RefusesARankOutsideTheJob) {
    for (const auto& [rank, size] : std::vector<std::pair<std::string, std::string>>{
             {"4", "4"}, {"-1", "4"}, {"", "4"}, {"0", "x"}, {"0", "2000000000"}}) {
        EXPECT_THAT(message_of(client->join(rank, size, ample())), HasSubstr("calls this rank"));
    }
}

TEST_F(Pmi1Test, AGarbledValueSpoilsOnlyItself) {
    join();
    answer("cmd=get_result rc=0 value=" + std::string(max_value_bytes + 1, 'v') + "\n");
    answer("cmd=get_result rc=0 value=a\tb\n");
    answer("cmd=get_result rc=0 value=\x1b[2J\ncmd=get_result rc=0 value=fine\n");
    EXPECT_THAT(message_of(client->get(0, "k", ample()).failure), HasSubstr("garbled"));
    EXPECT_THAT(message_of(client->get(1, "k", ample()).failure), HasSubstr("garbled"));
    EXPECT_THAT(message_of(client->get(2, "k", ample()).failure), HasSubstr("garbled"));
    EXPECT_EQ(client->get(3, "k", ample()).text, "fine");
}

TEST_F(Pmi1Test, ALateAnswerIsNotTakenForTheNextOne) {
    join();
    answer("cmd=get_result rc=0 val");
    EXPECT_THAT(message_of(client->get(0, "k", brief()).failure), StartsWith("timed out"));
    answer("ue=of-rank-0\n");
    EXPECT_TRUE(client->get(2, "k", ample()).failure);
}

TEST_F(Pmi1Test, AnAnswerOfTheWrongKindIsAnError) {
    join();
    answer("cmd=barrier_out rc=0\n");
    EXPECT_EQ(message_of(client->put("k", "v", ample())),
              "the launcher sent \"barrier_out\" instead of put_result");
}

TEST_F(Pmi1Test, ALauncherThatHasGoneIsAnErrorAndNoSignal) {
    join();
    launcher = Fd();
    EXPECT_THAT(message_of(client->barrier(ample())), StartsWith("lost the connection"));
    client->finish(ample());
}

TEST_F(Pmi1Test, AnEndlessLineIsRefused) {
    join();
    std::thread flood([&] {
        const std::string bytes(4096, 'x');
        while (send(launcher.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0) continue;
    });
    EXPECT_THAT(message_of(client->get(0, "k", ample()).failure), HasSubstr("over 1 MiB"));
    client.reset();
    flood.join();
}

TEST_F(Pmi1Test, ALauncherThatReadsNothingCannotHoldUsUp) {
    PmiChannel channel(std::move(launcher));
    EXPECT_THAT(message_of(channel.send(std::string(16 << 20, 'x'), brief())),
                StartsWith("timed out"));
}

TEST_F(Pmi1Test, ABarrierEndsWithItsDeadline) {
    join();
    EXPECT_THAT(message_of(client->barrier(brief())), StartsWith("timed out"));
    // This launcher did not even answer what we published.
    EXPECT_EQ(client->reached_barrier(2, ample()), std::nullopt);
}

class SlowBarrier : public Pmi1Test {
protected:
    // Waits in a barrier, and gets `text` once it has published that it does.
    std::string barrier_with(const std::string& text) {
        join("1", size);
        std::thread script([&] {
            PmiChannel channel{Fd(dup(launcher.get()))};
            EXPECT_EQ(channel.receive(ample()).message["cmd"], "barrier_in");
            EXPECT_EQ(channel.receive(ample()).message["service"], "ibp-7.0-1-1");
            answer(text);
        });
        const RendezvousFailure failure = client->barrier(Deadline(Milliseconds(4000)));
        script.join();
        return message_of(failure);
    }

    std::string size = "4";
};

TEST_F(SlowBarrier, TellsWhichRankDidNotCome) {
    EXPECT_EQ(barrier_with("cmd=publish_result info=ok\n"),
              "timed out: not every rank answered in time");
    answer("cmd=lookup_result info=ok port=here\ncmd=lookup_result info=fail\n");
    EXPECT_EQ(client->reached_barrier(0, ample()), true);
    EXPECT_EQ(client->reached_barrier(1, ample()), true);
    EXPECT_EQ(client->reached_barrier(2, ample()), false);
    EXPECT_EQ(requests(),
              "cmd=lookup_name service=ibp-7.0-1-0\ncmd=lookup_name service=ibp-7.0-1-2\n");
}

TEST_F(SlowBarrier, AsksOnceForAWholeBlockOfRanks) {
    size = "300";
    EXPECT_THAT(barrier_with("cmd=publish_result info=ok\n"), StartsWith("timed out"));
    answer("cmd=lookup_result info=ok port=" + std::string(99, 'Y') +
           "N\ncmd=lookup_result info=fail\n");
    for (int rank = 200; rank < 300; ++rank) {
        EXPECT_EQ(client->reached_barrier(rank, ample()), rank < 299);
    }
    EXPECT_EQ(
        requests(),
        "cmd=lookup_name service=ibp-7.0-1-200-roll\ncmd=lookup_name service=ibp-7.0-1-299\n");
}

TEST_F(Pmi1Test, TheFirstRankOfABlockPublishesWhichOfItHaveCome) {
    join("100", "103");
    std::thread script([&] {
        PmiChannel channel{Fd(dup(launcher.get()))};
        EXPECT_EQ(channel.receive(ample()).message["cmd"], "barrier_in");
        for (const char* reply : {"publish_result info=ok", "lookup_result info=fail",
                                  "lookup_result info=ok port=here"}) {
            channel.receive(ample());
            answer("cmd=" + std::string(reply) + "\n");
        }
        const PmiMessage roll = channel.receive(ample()).message;
        EXPECT_EQ(roll["service"] + " " + roll["port"], "ibp-7.0-1-100-roll YNY");
        answer("cmd=publish_result info=ok\ncmd=barrier_out rc=0\n");
    });
    EXPECT_FALSE(client->barrier(Deadline(Milliseconds(6000))));
    script.join();
}

TEST_F(SlowBarrier, WasReachedByALateRankThatEndsIt) {
    EXPECT_THAT(barrier_with("cmd=publish_result info=ok\n"), StartsWith("timed out"));
    answer("cmd=lookup_result info=fail\ncmd=barrier_out rc=0\ncmd=lookup_result info=fail\n");
    EXPECT_EQ(client->reached_barrier(0, ample()), false);
    EXPECT_EQ(client->reached_barrier(0, ample()), true);
}

TEST_F(SlowBarrier, AccusesNoRankIfTheLauncherCannotPublish) {
    EXPECT_THAT(barrier_with("cmd=publish_result info=fail\n"), StartsWith("timed out"));
    EXPECT_EQ(client->reached_barrier(2, ample()), std::nullopt);
}

TEST_F(SlowBarrier, CanEndWhileWePublish) {
    EXPECT_EQ(barrier_with("cmd=barrier_out rc=0\ncmd=publish_result info=ok\n"), "no failure");
}

TEST_F(Pmi1Test, NamesHostsFromSlurmsListOfThisStep) {
    const Variables slurm({{"SLURM_STEP_NODELIST", "gpu[08-10]"}, {"SLURMD_NODENAME", "gpu09"}});
    join("2", "5", "rc=0 value=(vector,(0,2,2),(2,1,1))");
    EXPECT_TRUE(client->first_on_node());
    EXPECT_EQ(client->host_of(1, ample()), "gpu08");
    EXPECT_EQ(client->host_of(4, ample()), "gpu10");
    EXPECT_EQ(client->host_of(5, ample()), "");
}

TEST_F(Pmi1Test, NamesNoHostFromTheListOfAnotherStep) {
    const Variables slurm({{"SLURM_STEP_NODELIST", "n[1-4]"}, {"SLURMD_NODENAME", "n1"}});
    join();
    EXPECT_EQ(client->host_of(2, ample()), "");
}

TEST_F(Pmi1Test, EveryRankIsFirstOnItsNodeIfTheLauncherHasNoMap) {
    join("3", "4", "rc=1");
    EXPECT_TRUE(client->first_on_node());
}

TEST(ProcessMapping, GivesTheNodeOfEachRank) {
    EXPECT_THAT(nodes_of_ranks("(vector,(0,2,2),(2,1,1))", 5), ElementsAre(0, 0, 1, 1, 2));
    EXPECT_THAT(nodes_of_ranks("(vector,(0,3,1))", 7), ElementsAre(0, 1, 2, 0, 1, 2, 0));
    EXPECT_THAT(nodes_of_ranks("(vector,(0,2000000000,2000000000))", 2), ElementsAre(0, 0));
    for (const char* bad : {"", "(vector)", "(vector,())", "(vector,(0,0,1))", "(vector,(0,1,0))",
                            "(vector,(-1,1,1))", "(vector,(0,2,1),(2,", "(vector,(0,2))"}) {
        EXPECT_THAT(nodes_of_ranks(bad, 4), IsEmpty()) << bad;
    }
}

TEST(Joining, SaysThatAWrapperClosedTheLaunchersSocket) {
    const Variables launcher({{"PMI_FD", "987"}, {"PMI_RANK", "0"}, {"PMI_SIZE", "2"}});
    EXPECT_TRUE(launcher_offers_rendezvous());
    EXPECT_THAT(message_of(join_rendezvous(ample()).failure),
                StartsWith("PMI_FD=987 is no open socket"));
}

}  // namespace ibp::rendezvous_test
