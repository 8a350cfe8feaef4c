#include "probe/lanes.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <new>
#include <stdexcept>

#include "model/facts.h"
#include "os/child.h"

namespace ibp {
namespace {

constexpr std::size_t max_lanes = 32;
constexpr timespec stall{0, 25'000'000};

// In memory that the lanes share with their parent.
struct Board {
    std::atomic<std::size_t> taken{0};
    std::array<std::atomic<pid_t>, max_devices> worked_on_by{};
};

Board& new_board() {
    void* memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::runtime_error("mmap: " + error_text(errno));
    return *new (memory) Board;
}

void take_items(Board& board, std::size_t count, const std::function<void(std::size_t)>& work) {
    for (std::size_t item = 0; (item = board.taken++) < count;) {
        board.worked_on_by.at(item) = getpid();
        work(item);
        board.worked_on_by.at(item) = 0;
    }
}

// Tells whether a lane has been started.
bool start_lane(const Work& lane) {
    const pid_t child = fork();
    if (child != 0) return child > 0;
    die_with_parent();
    lane();
    _exit(0);
}

}  // namespace

void run_in_lanes(std::size_t count, const std::function<void(std::size_t)>& work,
                  const std::function<void(std::size_t, const std::string&)>& died) {
    // With no other item to protect, the caller's caller can tell how this process ended.
    if (count == 1) return work(0);

    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, nullptr);
    Board& board = new_board();
    const Work lane = [&] { take_items(board, count, work); };
    std::size_t lanes = 0;
    for (std::size_t wanted = 2; lanes > 0 || board.taken < count;) {
        while (lanes < wanted && board.taken < count && start_lane(lane)) ++lanes;
        if (lanes == 0) return lane();  // no process can be had

        const std::size_t taken = board.taken;
        sigtimedwait(&child_ended, nullptr, &stall);
        if (board.taken == taken) wanted = std::min(2 * wanted, max_lanes);
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0; --lanes) {
            for (std::size_t item = 0; item < count; ++item) {
                if (board.worked_on_by.at(item) == ended) died(item, describe_ending(status));
            }
        }
    }
}

}  // namespace ibp
