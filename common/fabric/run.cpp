#include "fabric/run.h"

#include <map>
#include <random>
#include <unordered_set>

namespace ibp::fabric {
namespace {

constexpr int max_steps = 1000;

std::uint64_t new_token() {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>(1, UINT64_MAX)(random);
}

class Run {
public:
    Run(Rendezvous& rendezvous, const Participant& self, Deadline deadline,
        std::optional<Conductor>& conductor)
        : mailbox_{rendezvous, deadline},
          self_(self),
          rank_(static_cast<std::uint32_t>(rendezvous.rank())),
          conductor_(conductor) {}

    void to_the_end() {
        mailbox_.put("card", encode(self_.card));
        mailbox_.barrier();
        if (rank_ == 0) conductor_.emplace(read_cards(), token_, self_.bandwidth);
        for (; step_ < max_steps; ++step_) {
            if (conductor_) give_orders(*conductor_);
            mailbox_.barrier();
            const Stage stage = read_order(key("s")).stage;
            if (stage == Stage::stop) return;
            if (stage == Stage::bandwidth) mailbox_.deadline = Deadline(self_.turn_timeout);
            if (!self_.card.node.empty()) answer(read_order(order_key(rank_)));
            mailbox_.barrier();
            if (conductor_) take_answers(*conductor_);
        }
        throw MeetingFailed({false, "rank 0 gives orders without end"});
    }

private:
    std::string key(const char* kind) const { return kind + std::to_string(step_); }
    std::string order_key(std::uint32_t rank) const {
        return key("o") + "r" + std::to_string(rank);
    }

    std::vector<Card> read_cards() {
        Rendezvous& rendezvous = mailbox_.rendezvous;
        std::vector<Card> cards(static_cast<std::size_t>(rendezvous.size()));
        std::unordered_set<std::string> nodes;
        for (std::uint32_t rank = 0; rank < cards.size(); ++rank) {
            Card& card = cards[rank];
            if (auto read = decode<Card>(mailbox_.get(rank, "card"))) {
                card = std::move(*read);
            } else {
                card.node = rendezvous.host_of(static_cast<int>(rank), mailbox_.deadline);
                if (card.node.empty()) card.node = "rank" + std::to_string(rank);
                card.trouble =
                    "its messages cannot be read, perhaps because it has another release";
            }
            if (!card.node.empty()) working_ranks_.push_back(rank);
            // Not every launcher tells a rank that it has neighbours on its node.
            if (card.node.empty() || !nodes.insert(card.node).second) card = Card();
        }
        return cards;
    }

    void give_orders(Conductor& conductor) {
        const Stage stage = conductor.next();
        mailbox_.put(key("s"), encode(Order{token_, stage}));
        if (stage == Stage::stop) return;
        for (const std::uint32_t rank : working_ranks_) {
            mailbox_.put(order_key(rank), encode(conductor.order_for(rank)));
        }
    }

    Order read_order(const std::string& name) {
        const auto order = decode<Order>(mailbox_.get(0, name));
        if (!order) throw MeetingFailed({false, "the orders of rank 0 cannot be read"});
        return *order;
    }

    void look_up_peer(Task& task) {
        if (task.peer_rank >= static_cast<std::uint32_t>(mailbox_.rendezvous.size())) return;
        const auto [place, is_new] = peers_.try_emplace(task.peer_rank);
        std::vector<PortCard>& ports = place->second;
        if (is_new) {
            ports = decode<Card>(mailbox_.get(task.peer_rank, "card")).value_or(Card()).ports;
        }
        if (task.peer_port >= ports.size()) return;
        task.peer = ports[task.peer_port].address;
        task.peer_inbox = ports[task.peer_port].inbox;
    }

    void answer(Order order) {
        for (Task& task : order.tasks) look_up_peer(task);
        // If the driver hangs, the other half is for saying so.
        const Deadline half(mailbox_.deadline.left() / 2);
        mailbox_.put(key("a"), encode(self_.carry_out(order, half)));
    }

    void take_answers(Conductor& conductor) {
        for (const std::uint32_t rank : working_ranks_) {
            if (!conductor.network().cards[rank].trouble.empty()) continue;
            conductor.take(rank, decode<Answer>(mailbox_.get(rank, key("a"))));
        }
    }

    Mailbox mailbox_;
    const Participant& self_;
    std::uint32_t rank_;
    int step_ = 0;
    std::map<std::uint32_t, std::vector<PortCard>> peers_;
    // Only rank 0 uses these.
    std::optional<Conductor>& conductor_;
    std::uint64_t token_ = new_token();
    std::vector<std::uint32_t> working_ranks_;
};

}  // namespace

RunResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline) {
    RunResult result;
    try {
        Run(rendezvous, self, deadline, result.conductor).to_the_end();
    } catch (const MeetingFailed& failure) {
        result.failure = failure;
    }
    return result;
}

}  // namespace ibp::fabric
