#include "fabric/traffic/traffic.h"

namespace ibp::fabric {
namespace {

// A rank and its worker exchange lines: encoded messages, and from the worker also "doing ACTION"
// and "failed REASON".
constexpr std::string_view doing = "doing ";
constexpr std::string_view failed = "failed ";

[[noreturn]] void serve_orders(NodeInfo node, const TrafficSetup& setup) {
    isolate();
    clearenv();
    // The rank keeps the deadlines.
    constexpr Milliseconds idle = std::chrono::hours(1);
    Channel rank{Fd(channel_fd)};
    const auto say = [&](const std::string& line) { rank.send_line(line, Deadline(idle)); };
    const Verbs verbs = load_verbs();
    Traffic traffic(verbs, Tree(""),
                    [&](const std::string& action) { say(std::string(doing) + action); });
    try {
        traffic.open(node.ports, setup);
        say(encode(node));
        while (!rank.closed) {
            const auto line = rank.read_line(Deadline(traffic.advance() ? Milliseconds(10) : idle));
            const auto order = decode<WorkOrder>(line.value_or(""));
            if (order) say(encode(traffic.carry_out(*order)));
        }
    } catch (const std::exception& error) {
        say(std::string(failed) + error.what());
    }
    // The kernel releases the queues sooner than we could, and waits for no thread.
    _exit(0);
}

}  // namespace

void Worker::start(NodeInfo& node, const TrafficSetup& setup, Deadline deadline) {
    child_ = std::make_unique<Child>([&] { serve_orders({"", {}, node.ports}, setup); });
    child_->channel.max_bytes = 2 * max_message_bytes;
    if (const auto opened = receive<NodeInfo>(deadline)) node.ports = opened->ports;
    node.trouble = trouble_;
}

WorkResult Worker::carry_out(WorkOrder order, Deadline deadline) {
    order.milliseconds = static_cast<std::uint32_t>(deadline.poll_timeout());
    if (child_ && trouble_.empty()) {
        child_->channel.send_line(encode(order), deadline);
        if (auto result = receive<WorkResult>(deadline)) return *result;
    }
    return {{}, 0, trouble_};
}

std::string Worker::why_silent(bool hung) {
    if (child_->channel.overflowed()) return "its process gave too long an answer while " + action_;
    if (!child_->channel.closed) return hung ? "it hung while " + action_ : out_of_time;
    const ChildResult ending = child_->finish(Deadline(Milliseconds(250)));
    return "its process ended while " + action_ + " (" +
           (ending.ok() ? "without an answer" : ending.failure) + ")";
}

template <class Message>
std::optional<Message> Worker::receive(Deadline deadline) {
    while (trouble_.empty()) {
        const Deadline hung(silence_of_a_hang);
        const auto line = child_->channel.read_line(deadline);
        if (!line) {
            trouble_ = why_silent(hung.passed());
        } else if (starts_with(*line, doing)) {
            action_ = printable(line->substr(doing.size()));
        } else if (starts_with(*line, failed)) {
            trouble_ = "while " + action_ + ", " + printable(line->substr(failed.size()));
        } else if (auto message = decode<Message>(*line)) {
            return message;
        }
    }
    child_->finish(Deadline(Milliseconds(0)));
    return std::nullopt;
}

}  // namespace ibp::fabric
