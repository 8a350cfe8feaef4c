// The two ends exchange lines: encoded messages, and from the worker also "doing ACTION" and
// "failed REASON".

#include "fabric/traffic/worker.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "fabric/traffic/traffic.h"
#include "os/child.h"

namespace ibp::fabric {
namespace {

constexpr std::string_view doing = "doing ";
constexpr std::string_view failed = "failed ";

// Longer than a sound worker waits for a dead peer without a word.
constexpr Milliseconds silence_of_a_hang(3000);

void send_line(int socket, const std::string& text) {
    // A message is smaller than a socket's buffer, and the last one has been answered.
    const std::string line = text + "\n";
    TEMP_FAILURE_RETRY(send(socket, line.data(), line.size(), MSG_NOSIGNAL));
}

// Adds what comes within `wait`. False once the other end has gone.
bool read_more(int socket, std::string& unread, Milliseconds wait) {
    pollfd readable{socket, POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(wait.count())) <= 0) return true;
    std::array<char, 4096> buffer{};
    const ssize_t size = TEMP_FAILURE_RETRY(read(socket, buffer.data(), buffer.size()));
    if (size > 0) unread.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
}

std::optional<std::string> take_line(std::string& unread) {
    const std::size_t end = unread.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = unread.substr(0, end);
    unread.erase(0, end + 1);
    return line;
}

[[noreturn]] void serve(Card card, const AddressWishes& wishes, bool bandwidth) {
    const Verbs verbs = load_verbs();
    Traffic traffic(verbs, [](const std::string& action) {
        send_line(channel_fd, std::string(doing) + action);
    });
    try {
        for (PortCard& port : card.ports) traffic.open(port, Tree(""), wishes, bandwidth);
        send_line(channel_fd, encode(card));
        std::string unread;
        while (read_more(channel_fd, unread, Milliseconds(traffic.advance() ? 10 : -1))) {
            const auto order = decode<Order>(take_line(unread).value_or(""));
            if (order) send_line(channel_fd, encode(traffic.carry_out(*order)));
        }
    } catch (const std::exception& error) {
        send_line(channel_fd, std::string(failed) + error.what());
    }
    // The kernel releases the queues sooner than we could, and waits for no thread.
    _exit(0);
}

}  // namespace

void Worker::start(Card& card, const AddressWishes& wishes, bool bandwidth, Deadline deadline) {
    std::array<int, 2> ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
    if (pid_ == 0) {
        close(ends[0]);
        dup2(ends[1], channel_fd);
        isolate();
        clearenv();
        serve(Card{"", {}, card.ports}, wishes, bandwidth);
    }
    if (pid_ < 0) trouble_ = "it cannot start a process: " + error_text(errno);
    socket_ = Fd(ends[0]);
    close(ends[1]);
    if (const auto opened = receive<Card>(deadline)) card.ports = opened->ports;
    card.trouble = trouble_;
}

Answer Worker::carry_out(const Order& order, Deadline deadline) {
    if (pid_ < 0 && trouble_.empty()) return {order.token};  // it had no ports to open
    send_line(socket_.get(), encode(order));
    const auto answer = receive<Answer>(deadline);
    return answer ? *answer : Answer{order.token, {}, 0, trouble_};
}

std::optional<std::string> Worker::read_line(Deadline deadline) {
    const Deadline hung(silence_of_a_hang);
    for (bool last_look = false;;) {
        if (auto line = take_line(unread_)) return line;
        if (unread_.size() > 2 * max_message_bytes) {
            trouble_ = "its process gave too long an answer while " + action_;
            return std::nullopt;
        }
        if (last_look) {
            trouble_ = hung.passed() ? "it hung while " + action_ : out_of_time;
            return std::nullopt;
        }
        last_look = deadline.passed();
        if (!read_more(socket_.get(), unread_, deadline.left())) {
            trouble_ = "its process ended while " + action_ + " (" + stop() + ")";
            return std::nullopt;
        }
    }
}

template <class Message>
std::optional<Message> Worker::receive(Deadline deadline) {
    while (trouble_.empty()) {
        const auto line = read_line(deadline);
        if (!line) break;
        if (starts_with(*line, doing)) {
            action_ = printable(line->substr(doing.size()));
        } else if (starts_with(*line, failed)) {
            trouble_ = "while " + action_ + ", " + printable(line->substr(failed.size()));
        } else if (auto message = decode<Message>(*line)) {
            return message;
        }
    }
    stop();
    return std::nullopt;
}

std::string Worker::stop() {
    int status = 0;
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        const Deadline grace(Milliseconds(250));
        while (waitpid(pid_, &status, WNOHANG) == 0 && !grace.passed()) usleep(1000);
    }
    pid_ = -1;
    socket_ = Fd();
    return status == 0 ? "without an answer" : describe_ending(status);
}

}  // namespace ibp::fabric
