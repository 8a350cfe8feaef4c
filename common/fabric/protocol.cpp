#include <random>
#include <stdexcept>
#include <unordered_set>

#include "fabric/rank.h"

namespace ibp::fabric {
namespace {

constexpr int max_steps = 1000;
constexpr std::size_t piece_bytes = max_value_bytes - 1;
constexpr std::size_t max_pieces = max_message_bytes / piece_bytes + 1;

std::string key_of_piece(const std::string& key, std::size_t piece) {
    return piece == 0 ? key : key + "p" + std::to_string(piece);
}

// The launcher has failed, or a barrier has run out of time.
struct MeetingFailed : std::runtime_error {
    explicit MeetingFailed(const RendezvousError& error)
        : std::runtime_error(error.message), timed_out(error.timed_out) {}
    bool timed_out;
};

// Messages of any length in the launcher's store, whose values are short. Each value is a piece of
// the text, behind '+' if another follows and behind '.' if not. Throws MeetingFailed.
struct Mailbox {
    static void require(const RendezvousFailure& failure) {
        if (failure) throw MeetingFailed(*failure);
    }

    // A key has at most 12 letters and digits.
    void put(const std::string& key, const std::string& text) {
        for (std::size_t piece = 0; piece < max_pieces; ++piece) {
            const bool last = (piece + 1) * piece_bytes >= text.size();
            const std::string value =
                (last ? "." : "+") + text.substr(piece * piece_bytes, piece_bytes);
            require(rendezvous.put(key_of_piece(key, piece), value, deadline));
            if (last) return;
        }
    }

    void barrier() { require(rendezvous.barrier(deadline)); }

    // Empty if what that rank has put is not whole.
    std::string get(std::uint32_t rank, const std::string& key) {
        std::string text;
        for (std::size_t piece = 0; piece < max_pieces; ++piece) {
            const RendezvousValue value =
                rendezvous.get(static_cast<int>(rank), key_of_piece(key, piece), deadline);
            require(value.failure);
            if (value.text.empty()) break;
            text.append(value.text, 1);
            if (value.text[0] != '+') return text;
        }
        return "";
    }

    Rendezvous& rendezvous;
    Deadline deadline;
};

std::uint64_t new_token() {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>(1, UINT64_MAX)(random);
}

// Every node receives every value, so all that a healthy node puts is short: it says how it differs
// from rank 0's node, and gets no order of its own. With a barrier after each line:
//
//     rank 0       its NodeInfo and Introduction, as models      keys m and n
//     each rank    its NodeInfo                                  c
//     rank 0       a Bulletin; each node its Introduction        s0; i0
//     each node    its WorkResult                                a0
//     rank 0       a Bulletin, and orders unless it says "stop"  s1, o1rRANK
//
// Later steps concern only the ranks that their Bulletin lists. They answer as above, and before a
// second round they first introduce themselves anew.
class Protocol {
public:
    Protocol(Rendezvous& rendezvous, const Participant& self, Deadline deadline,
             std::optional<Conductor>& conductor)
        : mailbox_{rendezvous, deadline},
          self_(self),
          rank_(static_cast<std::uint32_t>(rendezvous.rank())),
          conductor_(conductor) {}

    void to_the_end() {
        meet();
        for (; step_ < max_steps; ++step_) {
            if (conductor_) give_orders(*conductor_);
            mailbox_.barrier();
            const auto bulletin = from_rank_0<Bulletin>(key("s"));
            if (bulletin.phase == Phase::stop) return;
            take_step(bulletin);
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

    template <class Message>
    Message from_rank_0(const std::string& name) {
        const auto message = decode<Message>(mailbox_.get(0, name));
        if (!message) throw MeetingFailed({false, "the orders of rank 0 cannot be read"});
        return *message;
    }

    // If the driver hangs, the other half of the time is for saying so.
    WorkResult carry_out(const WorkOrder& order) const {
        return self_.carry_out(order, Deadline(mailbox_.deadline.left() / 2));
    }

    Introduction prepare(WorkOrder order) const {
        order.preparing = true;
        return carry_out(order).introduction;
    }

    void meet() {
        const bool works = !self_.node.name.empty();
        const Introduction own = works ? prepare({0, Phase::first_round}) : Introduction();
        if (rank_ == 0) {
            mailbox_.put("m", encode(self_.node));
            mailbox_.put("n", encode(own));
        }
        mailbox_.barrier();
        const std::string model = mailbox_.get(0, "m");
        model_ = from_rank_0<Introduction>("n");
        mailbox_.put("c", shorten(model, encode(self_.node)));
        mailbox_.barrier();
        if (rank_ == 0) conductor_.emplace(read_nodes(model), new_token(), self_.bandwidth);
        if (works) mailbox_.put(key("i"), encode(relative_to(model_, own)));
    }

    std::vector<NodeInfo> read_nodes(const std::string& model) {
        Rendezvous& rendezvous = mailbox_.rendezvous;
        std::vector<NodeInfo> nodes(static_cast<std::size_t>(rendezvous.size()));
        std::unordered_set<std::string> names;
        for (std::uint32_t rank = 0; rank < nodes.size(); ++rank) {
            NodeInfo& node = nodes[rank];
            if (auto read = decode<NodeInfo>(restore(model, mailbox_.get(rank, "c")))) {
                node = std::move(*read);
            } else {
                node.name = rendezvous.host_of(static_cast<int>(rank), mailbox_.deadline);
                if (node.name.empty()) node.name = "rank" + std::to_string(rank);
                node.trouble =
                    "its messages cannot be read, perhaps because it has another release";
            }
            // Not every launcher tells a rank that it has neighbours on its node.
            if (node.name.empty() || !names.insert(node.name).second) node = NodeInfo();
        }
        return nodes;
    }

    void give_orders(Conductor& conductor) {
        const Bulletin& bulletin = conductor.next();
        mailbox_.put(key("s"), encode(bulletin));
        if (!has_orders(bulletin.phase)) return;
        for (const std::uint32_t rank : conductor.ranks_at_work()) {
            mailbox_.put(order_key(rank), encode(conductor.order_for(rank)));
        }
    }

    void look_up_peers(WorkOrder& order) {
        std::map<std::uint32_t, Introduction> known;
        for (const LinkEnd& end : order.ends) {
            const auto [place, is_new] = known.try_emplace(end.peer.rank);
            Introduction& peer = place->second;
            if (is_new && end.peer.rank < static_cast<std::uint32_t>(mailbox_.rendezvous.size())) {
                const auto read = decode<Introduction>(mailbox_.get(end.peer.rank, key("i")));
                if (read) peer = relative_to(model_, *read);
            }
            PeerEnd& found = order.peers.emplace_back();
            found.contacts = {peer.contact(end.peer.port, 0), peer.contact(end.peer.port, 1)};
            for (const Connections& offer : peer.connections) {
                if (offer.link == end.link) found.queue_pairs = offer.queue_pairs;
            }
        }
    }

    void take_step(const Bulletin& bulletin) {
        const Phase phase = bulletin.phase;
        if (phase == Phase::bandwidth) mailbox_.deadline = Deadline(self_.batch_timeout);
        const bool works = bulletin.ranks.has(rank_) && !self_.node.name.empty();
        WorkOrder order{bulletin.token, phase, bulletin.flows, {}, rank_};
        if (works) {
            order.ends = has_orders(phase) ? from_rank_0<WorkOrder>(order_key(rank_)).ends
                                           : first_ends(bulletin, rank_);
        }
        if (phase == Phase::second_round) {
            if (works) mailbox_.put(key("i"), encode(relative_to(model_, prepare(order))));
            mailbox_.barrier();
        }
        if (!works) return;
        if (phase <= Phase::second_round) look_up_peers(order);
        mailbox_.put(key("a"), shorten(all_is_well_, encode(carry_out(order))));
    }

    void take_answers(Conductor& conductor) {
        for (const std::uint32_t rank : conductor.ranks_at_work()) {
            const std::string text = restore(all_is_well_, mailbox_.get(rank, key("a")));
            conductor.take(rank, decode<WorkResult>(text));
        }
    }

    Mailbox mailbox_;
    const Participant& self_;
    std::uint32_t rank_;
    int step_ = 0;
    Introduction model_;
    std::string all_is_well_ = encode(WorkResult());
    std::optional<Conductor>& conductor_;  // only on rank 0
};

}  // namespace

ProtocolResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline) {
    ProtocolResult result;
    try {
        Protocol(rendezvous, self, deadline, result.conductor).to_the_end();
    } catch (const MeetingFailed& failure) {
        result.failure = {failure.timed_out, failure.what()};
    }
    return result;
}

}  // namespace ibp::fabric
