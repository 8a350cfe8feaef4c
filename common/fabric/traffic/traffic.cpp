#include "fabric/traffic/traffic.h"

#include <thread>

#include "fabric/plan/network.h"

namespace ibp::fabric {
namespace {

static_assert(max_links_of_port * (small_datagrams(Phase::second_round) + full_datagrams) <=
                  PortQueues::slots,
              "a process that gets no CPU for a whole round must lose nothing");

// How long a node waits after the last thing that happened. What comes later is counted with the
// next order, and there always is one when something is missing.
constexpr Milliseconds patience(1000);
constexpr Milliseconds pace(1);

constexpr const char* exchanging = "exchanging packets with its peers";

constexpr Milliseconds writing_time(400);
constexpr Milliseconds draining_time(1000);

// A rank and its worker exchange lines: encoded messages, and from the worker also "doing ACTION"
// and "failed REASON".
constexpr std::string_view doing = "doing ";
constexpr std::string_view failed = "failed ";

// Longer than a sound worker waits for a dead peer without a word.
constexpr Milliseconds silence_of_a_hang(3000);

[[noreturn]] void serve_orders(NodeInfo node, const AddressWishes& wishes, bool bandwidth) {
    isolate();
    clearenv();
    // The rank keeps the deadlines.
    constexpr Milliseconds idle = std::chrono::hours(1);
    Channel rank{Fd(channel_fd)};
    const auto say = [&](const std::string& line) { rank.send_line(line, Deadline(idle)); };
    const Verbs verbs = load_verbs();
    Traffic traffic(verbs, [&](const std::string& action) { say(std::string(doing) + action); });
    try {
        for (PortInfo& port : node.ports) traffic.open(port, Tree(""), wishes, bandwidth);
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

void Traffic::open(PortInfo& info, const Tree& tree, const AddressWishes& wishes, bool bandwidth) {
    std::unique_ptr<PortQueues>& port = ports_.emplace_back();
    announce_("opening " + info.name);
    const std::size_t colon = info.name.rfind(':');
    try {
        port = std::make_unique<PortQueues>(verbs_, tree, info.name.substr(0, colon),
                                            to_number<int>(info.name.substr(colon + 1)).value_or(1),
                                            wishes, bandwidth);
    } catch (const std::runtime_error& error) {
        // The node's own check has passed, so this is something that jobs may not need.
        info.untested = error.what();
        return;
    }
    const Endpoint& endpoint = port->endpoint();
    info.can_connect = endpoint.can_connect();
    info.unproven = info.unproven || !info.can_connect;
    if (!endpoint.obstacle().empty()) {
        (endpoint.misdirected() ? info.forced : info.untested) = endpoint.obstacle();
        port.reset();
        return;
    }
    info.address = endpoint.address();
    info.inbox = port->inbox();
    if (!endpoint.forced_by().empty()) {
        info.forced = "the job sets " + join(endpoint.forced_by(), " and ");
    }
}

void Traffic::start(const LinkEnd& end, const WorkOrder& order) {
    if (end.port >= ports_.size() || !ports_[end.port] || end.peer_inbox == 0) return;
    exchanges_.try_emplace(end.link, *ports_[end.port], end, order, arrivals_[end.link]);
}

void Traffic::collect(std::size_t port) {
    for (const Completion& completion : ports_[port]->poll()) {
        if (completion.kind == Completion::Kind::datagram) {
            const auto head = read_head(completion.head, own_stamp_);
            if (!head || (arrivals_.size() >= max_links && arrivals_.count(head->link) == 0)) {
                continue;
            }
            if (arrivals_[head->link].count(*head, completion.size)) ++progress_;
        } else if (completion.kind != Completion::Kind::datagram_sent) {
            exchanges_.at(completion.link).take(completion);
            if (completion.good) ++progress_;
        }
    }
}

bool Traffic::advance() {
    if (exchanges_.empty()) return false;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port]) collect(port);
    }
    bool unfinished = false;
    for (auto& entry : exchanges_) {
        if (entry.second.advance()) ++progress_;
        unfinished = unfinished || !entry.second.complete();
    }
    return unfinished;
}

void Traffic::await_arrivals() {
    Deadline quiet(patience);
    Deadline sign_of_life(patience / 4);
    for (std::uint64_t seen = progress_;; seen = progress_) {
        // Asked first, so that a process which was kept from running looks once more.
        const bool last_look = quiet.passed();
        if (!advance()) return;
        if (progress_ != seen) {
            quiet = Deadline(patience);
            if (sign_of_life.passed()) {
                announce_(exchanging);
                sign_of_life = Deadline(patience / 4);
            }
        } else if (last_look &&
                   !any(exchanges_, [](const auto& entry) { return entry.second.sending(); })) {
            return;
        }
        const bool lull = quiet.left() < patience - 50 * pace;
        std::this_thread::sleep_for(lull ? 10 * pace : pace);
    }
}

// The window opens with each completion, so that a slow link is not left with a long queue.
std::uint64_t Traffic::measure(std::uint32_t link) {
    using Clock = std::chrono::steady_clock;
    const auto found = exchanges_.find(link);
    if (found == exchanges_.end()) return 0;
    Exchange& exchange = found->second;
    const auto start = Clock::now();
    auto now = start;
    std::uint64_t posted = 0;
    std::uint64_t written = 0;
    for (bool good = true; good && now < start + writing_time + draining_time;) {
        const auto window = std::min<std::uint64_t>(written + 2, LinkQueues::max_writes);
        while (now < start + writing_time && posted < written + window && exchange.write()) {
            ++posted;
        }
        if (posted == written) break;
        for (const Completion& completion : exchange.port().poll()) {
            if (completion.kind != Completion::Kind::written || completion.link != link) continue;
            good = good && completion.good;
            if (good) ++written;
        }
        now = Clock::now();
    }
    if (posted == 0) return 0;
    const double seconds = std::chrono::duration<double>(now - start).count();
    return 1 + static_cast<std::uint64_t>(static_cast<double>(written * PortQueues::write_bytes) /
                                          seconds);
}

WorkResult Traffic::carry_out(const WorkOrder& order) {
    own_stamp_ = stamp_for(order, order.rank);
    WorkResult answer{order.token};
    if (order.phase == Phase::bandwidth) {
        announce_("measuring bandwidth");
        if (!order.ends.empty()) answer.bytes_per_second = measure(order.ends[0].link);
        return answer;
    }
    announce_(exchanging);
    for (const LinkEnd& end : order.ends) start(end, order);
    await_arrivals();
    for (const auto& entry : exchanges_) answer.counts.push_back(entry.second.counts());
    return answer;
}

void Worker::start(NodeInfo& node, const AddressWishes& wishes, bool bandwidth, Deadline deadline) {
    child_.emplace([&] { serve_orders({"", {}, node.ports}, wishes, bandwidth); });
    child_->channel.max_bytes = 2 * max_message_bytes;
    if (const auto opened = receive<NodeInfo>(*child_, deadline)) node.ports = opened->ports;
    node.trouble = trouble_;
}

WorkResult Worker::carry_out(const WorkOrder& order, Deadline deadline) {
    if (child_ && trouble_.empty()) {
        child_->channel.send_line(encode(order), deadline);
        if (auto result = receive<WorkResult>(*child_, deadline)) return *result;
    }
    return {order.token, {}, 0, trouble_};
}

std::string Worker::why_silent(Child& child, bool hung) const {
    if (child.channel.overflowed()) return "its process gave too long an answer while " + action_;
    if (!child.channel.closed) return hung ? "it hung while " + action_ : out_of_time;
    const ChildResult ending = child.finish(Deadline(Milliseconds(250)));
    return "its process ended while " + action_ + " (" +
           (ending.ok() ? "without an answer" : ending.failure) + ")";
}

template <class Message>
std::optional<Message> Worker::receive(Child& child, Deadline deadline) {
    while (trouble_.empty()) {
        const Deadline hung(silence_of_a_hang);
        const auto line = child.channel.read_line(deadline);
        if (!line) {
            trouble_ = why_silent(child, hung.passed());
        } else if (starts_with(*line, doing)) {
            action_ = printable(line->substr(doing.size()));
        } else if (starts_with(*line, failed)) {
            trouble_ = "while " + action_ + ", " + printable(line->substr(failed.size()));
        } else if (auto message = decode<Message>(*line)) {
            return message;
        }
    }
    child.finish(Deadline(Milliseconds(0)));
    return std::nullopt;
}

}  // namespace ibp::fabric
