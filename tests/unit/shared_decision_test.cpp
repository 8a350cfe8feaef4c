#include "shared_decision.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/fd.h"
#include "os/files.h"
#include "support.h"

namespace ibp::shared_decision_test {

using Turn = SharedDecision::Turn;
constexpr Milliseconds for_ever(600'000);

class Tasks : public testing::Test {
public:
    Tasks() {
        std::array<int, 2> ends{};
        EXPECT_EQ(pipe(ends.data()), 0);
        from_ = Fd(ends[0]);
        to_ = Fd(ends[1]);
    }

    // Forks a task. It logs its turn as it decides (First, Died or Late) and '!' as it announces,
    // and exits with the answer that it got.
    pid_t start(
        const std::function<bool()>& decide, Milliseconds patience = for_ever,
        const std::function<void()>& announce = [] {}) {
        const pid_t task = fork();
        if (task != 0) return task;
        const auto logged_decide = [&](Turn turn) {
            write_all(to_.get(), turn == Turn::first ? "F" : turn == Turn::first_died ? "D" : "L");
            return decide();
        };
        const auto logged_announce = [&] {
            write_all(to_.get(), "!");
            announce();
        };
        _exit(decision_.get(logged_decide, logged_announce, patience) ? 1 : 0);
    }

    // Once every task has ended.
    std::string log() {
        to_ = Fd();
        std::array<char, 100> text{};
        return read(from_.get(), text.data(), text.size() - 1) > 0 ? text.data() : "";
    }

private:
    SharedDecision decision_;
    Fd from_;
    Fd to_;
};

// Its answer, or -1 if it stopped or was killed.
int outcome_of(pid_t task) {
    int status = 0;
    waitpid(task, &status, WUNTRACED);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool yes() { return true; }
bool no() { return false; }
bool stop_then_yes() { return std::raise(SIGSTOP) == 0; }
bool die() { return std::raise(SIGKILL) == 0; }

TEST_F(Tasks, AllGetTheAnswerOfTheFirst) {
    const pid_t first = start(stop_then_yes);
    ASSERT_EQ(outcome_of(first), -1);
    std::vector<pid_t> tasks{first};
    while (tasks.size() < 8) tasks.push_back(start(no));
    kill(first, SIGCONT);
    for (const pid_t task : tasks) EXPECT_EQ(outcome_of(task), 1);
    EXPECT_EQ(outcome_of(start(no)), 1);
    EXPECT_EQ(log(), "F!");
}

TEST_F(Tasks, OneStandsInForAFirstThatDies) {
    ASSERT_EQ(outcome_of(start(die)), -1);
    for (const pid_t task : {start(no), start(no), start(no)}) EXPECT_EQ(outcome_of(task), 0);
    EXPECT_EQ(log(), "FD!");
}

TEST_F(Tasks, AFirstThatIsLateGetsTheAnswerOfItsStandIn) {
    const pid_t first = start(stop_then_yes);
    ASSERT_EQ(outcome_of(first), -1);
    EXPECT_EQ(outcome_of(start(no, Milliseconds(20))), 0);
    kill(first, SIGCONT);
    EXPECT_EQ(outcome_of(first), 0);
    EXPECT_EQ(log(), "FL!");
}

TEST_F(Tasks, AnAnswerOutlivesATaskThatDiesAnnouncingIt) {
    ASSERT_EQ(outcome_of(start(yes, for_ever, die)), -1);
    EXPECT_EQ(outcome_of(start(no)), 1);
    EXPECT_EQ(log(), "F!");
}

}  // namespace ibp::shared_decision_test
