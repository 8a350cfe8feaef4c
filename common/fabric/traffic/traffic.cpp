#include "fabric/traffic/traffic.h"

#include <cerrno>
#include <thread>

#include "fabric/plan/network.h"

namespace ibp::fabric {
namespace {

static_assert(max_links_of_port * usual_flows * (small_datagrams(usual_flows) + full_datagrams) <=
                  PortQueues::slots,
              "a process that gets no CPU for a whole round must lose nothing");

// How long a node waits after the last thing that happened. What comes later is counted with the
// next order, and there always is one when something is missing.
constexpr Milliseconds patience(1000);
constexpr Milliseconds pace(1);
// In the second round. NCCL tries for a minute and a half, but a job is waiting for us.
constexpr Milliseconds time_for_arp(5500);

constexpr const char* exchanging = "exchanging packets with its peers";

constexpr Milliseconds writing_time(400);
constexpr Milliseconds draining_time(1000);

std::string device_of(const PortInfo& port) { return port.name.substr(0, port.name.rfind(':')); }

Card card_named(const TrafficSetup& setup, const std::string& device) {
    return first_where(setup.cards, [&](auto& one) { return one.name == device; });
}

}  // namespace

ByLibrary<std::size_t> Traffic::OpenPort::libraries(Phase round) const {
    if (round != Phase::first_round) return {0, 1};
    return {used_by[0] ? 0U : 1U, used_by[1] ? 1U : 0U};
}

// NCCL goes by PCI address, and otherwise keeps the order of libibverbs.
void Traffic::open(std::vector<PortInfo>& ports, const TrafficSetup& setup) {
    sort_by(ports, [&](const PortInfo& port) {
        const std::string device = device_of(port);
        const std::string address = card_named(setup, device).pci_address;
        ibv_device** listed = verbs_.devices;
        while (listed != nullptr && *listed != nullptr && device != (*listed)->name) ++listed;
        return std::make_tuple(address.empty(), address.size(), address, listed);
    });
    for (PortInfo& port : ports) open_port(port, setup);
}

void Traffic::open_port(PortInfo& info, const TrafficSetup& setup) {
    const std::string device = device_of(info);
    const PortDetail detail{static_cast<std::uint8_t>(ports_.size()), card_named(setup, device)};
    OpenPort& port = ports_.emplace_back(OpenPort{nullptr, info.used_by, detail});
    if (!info.untested.empty()) return;
    announce_("opening " + info.name);
    const int number = to_number<int>(split(info.name, ':').back()).value_or(1);
    try {
        port.queues = std::make_unique<PortQueues>(verbs_, tree_, device, number, setup.wishes,
                                                   setup.bandwidth);
    } catch (const std::runtime_error& error) {
        info.untested = error.what();
        info.failed = true;
        return;
    }
    const Endpoint& nccl = port.queues->endpoint(0);
    const Endpoint& ucx = port.queues->endpoint(1);
    info.mtu = nccl.address.mtu;
    info.can_connect = nccl.can_connect;
    info.unproven = info.unproven || !info.can_connect;
    info.two_ways =
        nccl.choice.parts() != ucx.choice.parts() || nccl.obstacle.empty() != ucx.obstacle.empty();
    for (std::size_t library = 0; library < 2; ++library) {
        const Endpoint& endpoint = port.queues->endpoint(library);
        if (endpoint.obstacle.empty()) {
            info.has_datagrams = port.queues->inbox(library) != 0;
        } else if (!endpoint.misdirected && std::exchange(info.used_by.at(library), false)) {
            info.untested = endpoint.obstacle;
        }
    }
    if (contains(info.used_by, true)) info.untested.clear();
    port.used_by = info.used_by;
    if (!info.untested.empty()) port.queues.reset();
}

Introduction Traffic::prepare(const WorkOrder& order) {
    Introduction own;
    bool alike = true;
    for (const OpenPort& port : ports_) {
        std::array<Contact, 2> contacts{};
        for (std::size_t flow = 0; flow < 2 && port.queues; ++flow) {
            const std::size_t library = port.libraries(order.phase).at(flow);
            const Endpoint& endpoint = port.queues->endpoint(library);
            if (!endpoint.obstacle.empty()) continue;
            contacts.at(flow) = {endpoint.address, port.queues->inbox(library)};
        }
        alike = alike && gid_of(contacts[0].address) == gid_of(contacts[1].address) &&
                contacts[0].inbox == contacts[1].inbox;
        own.even.push_back(contacts[0]);
        own.odd.push_back(contacts[1]);
    }
    if (alike) own.odd.clear();
    for (const LinkEnd& end : order.ends) {
        if (end.port >= ports_.size() || !ports_[end.port].queues) continue;
        const OpenPort& port = ports_[end.port];
        const auto made = exchanges_.try_emplace(
            end.link, *port.queues, port.libraries(order.phase), end, order, arrivals_);
        own.connections.push_back(made.first->second.connections());
    }
    return own;
}

void Traffic::start(const WorkOrder& order, Milliseconds arp_time) {
    if (order.phase == Phase::first_round) prepare(order);
    for (std::size_t i = 0; i < std::min(order.ends.size(), order.peers.size()); ++i) {
        const auto found = exchanges_.find(order.ends[i].link);
        const Deadline for_arp(order.ends[i].patient ? arp_time : Milliseconds(0));
        if (found != exchanges_.end()) found->second.start(order.peers[i], for_arp);
    }
    if (order.phase != Phase::recount) return;
    for (auto& entry : exchanges_) entry.second.assume_peer_is_ready();
}

void Traffic::collect(PortQueues& port) {
    for (const Completion& completion : port.poll()) {
        if (completion.kind == Completion::Kind::datagram) {
            const auto head = read_head(completion.head, own_stamp_);
            const bool full = arrivals_.size() >= max_links * max_flows;
            if (!head || (full && arrivals_.count(head->flow) == 0)) continue;
            if (arrivals_[head->flow].count(*head)) ++progress_;
        } else if (completion.kind != Completion::Kind::datagram_sent) {
            exchanges_.at(completion.flow / max_flows).take(completion);
            if (completion.good) ++progress_;
        }
    }
}

bool Traffic::advance() {
    if (exchanges_.empty()) return false;
    for (const OpenPort& port : ports_) {
        if (port.queues) collect(*port.queues);
    }
    bool unfinished = false;
    for (auto& entry : exchanges_) {
        if (entry.second.advance()) ++progress_;
        unfinished = unfinished || !entry.second.complete();
    }
    return unfinished;
}

// Calls that wait for ARP one after another are no hang, but are not waited for beyond `limit`.
void Traffic::await_arrivals(Deadline limit) {
    Deadline quiet(patience);
    Deadline hung(silence_of_a_hang);
    Deadline sign_of_life(patience / 4);
    std::uint64_t calls_seen = 0;
    for (std::uint64_t seen = progress_;; seen = progress_) {
        // Asked first, so that a process which was kept from running looks once more.
        const bool last_look = quiet.passed();
        const bool sending = any(exchanges_, [](const auto& one) { return one.second.sending(); });
        if (!advance()) return;
        std::uint64_t calls = 0;
        for (const auto& entry : exchanges_) calls += entry.second.calls();
        if (progress_ != seen) {
            quiet = Deadline(patience);
        } else if (last_look && (!sending || (limit.passed() && !hung.passed()))) {
            return;
        }
        if (std::exchange(calls_seen, calls) != calls || progress_ != seen) {
            hung = Deadline(silence_of_a_hang);
            if (sign_of_life.passed()) {
                announce_(exchanging);
                sign_of_life = Deadline(patience / 4);
            }
        }
        const bool lull = quiet.left() < patience - 50 * pace;
        std::this_thread::sleep_for(lull ? 10 * pace : pace);
    }
}

// The window opens with each completion, so that a slow link is not left with a long queue.
std::uint64_t Traffic::measure(std::uint32_t link) {
    const auto found = exchanges_.find(link);
    if (found == exchanges_.end()) return 0;
    Exchange& exchange = found->second;
    const auto start = Deadline::Clock::now();
    auto now = start;
    std::uint64_t posted = 0;
    std::uint64_t written = 0;
    for (bool good = true; good && now < start + writing_time + draining_time;) {
        const auto window = std::min<std::uint64_t>(written + 2, FlowQueues::max_writes);
        while (now < start + writing_time && posted < written + window && exchange.write()) {
            ++posted;
        }
        if (posted == written) break;
        for (const Completion& completion : exchange.port().poll()) {
            if (completion.kind != Completion::Kind::written) continue;
            if (completion.flow / max_flows != link) continue;
            good = good && completion.good;
            if (good) ++written;
        }
        now = Deadline::Clock::now();
    }
    if (posted == 0) return 0;
    const double seconds = std::chrono::duration<double>(now - start).count();
    return 1 + static_cast<std::uint64_t>(static_cast<double>(written * PortQueues::write_bytes) /
                                          seconds);
}

void Traffic::add_counts(WorkResult& answer) {
    for (const auto& [link, exchange] : exchanges_) {
        auto counts = exchange.shortfall();
        if (!counts) continue;
        const std::string query = exchange.route_query();
        if (!query.empty()) {
            std::string& kept = ports_[exchange.port_number()].detail.route_query;
            if (kept.empty()) kept = query;
            counts->error = ENETUNREACH;
        }
        answer.counts.push_back(*counts);
    }
}

WorkResult Traffic::carry_out(const WorkOrder& order) {
    own_stamp_ = stamp_for(order, order.rank);
    WorkResult answer;
    announce_(order.phase == Phase::bandwidth ? "measuring bandwidth" : exchanging);
    if (order.preparing) {
        answer.introduction = prepare(order);
        return answer;
    }
    if (order.phase != Phase::bandwidth) {
        const Milliseconds arp_time = std::min(time_for_arp, Milliseconds(order.milliseconds) / 2);
        start(order, arp_time);
        await_arrivals(Deadline(std::max(arp_time + 2 * patience, silence_of_a_hang + patience)));
        add_counts(answer);
    } else if (!order.ends.empty()) {
        answer.bytes_per_second = measure(order.ends[0].link);
    }
    if (order.phase == Phase::first_round) return answer;
    for (OpenPort& port : ports_) {
        const auto is_here = [&](const LinkEnd& end) { return end.port == port.detail.port; };
        if (!port.queues || !any(order.ends, is_here)) continue;
        describe_port(tree_, *port.queues, port.detail);
        answer.details.push_back(port.detail);
    }
    return answer;
}

}  // namespace ibp::fabric
