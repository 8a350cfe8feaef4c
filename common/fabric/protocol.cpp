#include <map>
#include <random>
#include <unordered_set>

#include "fabric/rank.h"

namespace ibp::fabric {
namespace {

constexpr int max_steps = 1000;
// The same in every release, since a launcher may wait for a key that a rank has not put.
constexpr const char* node_key = "card";
constexpr std::size_t piece_bytes = max_value_bytes - 1;
constexpr std::size_t max_pieces = max_message_bytes / piece_bytes + 1;

// Messages of any length in the launcher's store, whose values are short. Each value is a piece of
// the text, behind '+' if another follows and behind '.' if not. Throws MeetingFailed.
struct Mailbox {
    static void require(const RendezvousFailure& failure) {
        if (failure) throw MeetingFailed(*failure);
    }

    // A key has at most 13 letters and digits.
    void put(const std::string& key, const std::string& text) {
        for (std::size_t piece = 0; piece < max_pieces; ++piece) {
            const bool last = (piece + 1) * piece_bytes >= text.size();
            const std::string value =
                (last ? "." : "+") + text.substr(piece * piece_bytes, piece_bytes);
            require(rendezvous.put(key + "p" + std::to_string(piece), value, deadline));
            if (last) return;
        }
    }

    void barrier() { require(rendezvous.barrier(deadline)); }

    // Empty if what that rank has put is not whole.
    std::string get(std::uint32_t rank, const std::string& key) {
        std::string text;
        for (std::size_t piece = 0; piece < max_pieces; ++piece) {
            const RendezvousValue value =
                rendezvous.get(static_cast<int>(rank), key + "p" + std::to_string(piece), deadline);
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

class Protocol {
public:
    Protocol(Rendezvous& rendezvous, const Participant& self, Deadline deadline,
             std::optional<Conductor>& conductor)
        : mailbox_{rendezvous, deadline},
          self_(self),
          rank_(static_cast<std::uint32_t>(rendezvous.rank())),
          conductor_(conductor) {}

    void to_the_end() {
        mailbox_.put(node_key, encode(self_.node));
        mailbox_.barrier();
        if (rank_ == 0) conductor_.emplace(read_nodes(), token_, self_.bandwidth);
        for (; step_ < max_steps; ++step_) {
            if (conductor_) give_orders(*conductor_);
            mailbox_.barrier();
            const Phase phase = read_order(key("s")).phase;
            if (phase == Phase::stop) return;
            if (phase == Phase::bandwidth) mailbox_.deadline = Deadline(self_.batch_timeout);
            if (!self_.node.name.empty()) answer(read_order(order_key(rank_)));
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

    std::vector<NodeInfo> read_nodes() {
        Rendezvous& rendezvous = mailbox_.rendezvous;
        std::vector<NodeInfo> nodes(static_cast<std::size_t>(rendezvous.size()));
        std::unordered_set<std::string> names;
        for (std::uint32_t rank = 0; rank < nodes.size(); ++rank) {
            NodeInfo& node = nodes[rank];
            if (auto read = decode<NodeInfo>(mailbox_.get(rank, node_key))) {
                node = std::move(*read);
            } else {
                node.name = rendezvous.host_of(static_cast<int>(rank), mailbox_.deadline);
                if (node.name.empty()) node.name = "rank" + std::to_string(rank);
                node.trouble =
                    "its messages cannot be read, perhaps because it has another release";
            }
            if (!node.name.empty()) working_ranks_.push_back(rank);
            // Not every launcher tells a rank that it has neighbours on its node.
            if (node.name.empty() || !names.insert(node.name).second) node = NodeInfo();
        }
        return nodes;
    }

    void give_orders(Conductor& conductor) {
        const Phase phase = conductor.next();
        mailbox_.put(key("s"), encode(WorkOrder{token_, phase}));
        if (phase == Phase::stop) return;
        for (const std::uint32_t rank : working_ranks_) {
            mailbox_.put(order_key(rank), encode(conductor.order_for(rank)));
        }
    }

    WorkOrder read_order(const std::string& name) {
        const auto order = decode<WorkOrder>(mailbox_.get(0, name));
        if (!order) throw MeetingFailed({false, "the orders of rank 0 cannot be read"});
        return *order;
    }

    void look_up_peer(LinkEnd& end) {
        if (end.peer_rank >= static_cast<std::uint32_t>(mailbox_.rendezvous.size())) return;
        const auto [place, is_new] = peers_.try_emplace(end.peer_rank);
        std::vector<PortInfo>& ports = place->second;
        if (is_new) {
            ports =
                decode<NodeInfo>(mailbox_.get(end.peer_rank, node_key)).value_or(NodeInfo()).ports;
        }
        if (end.peer_port >= ports.size()) return;
        end.peer = ports[end.peer_port].address;
        end.peer_inbox = ports[end.peer_port].inbox;
    }

    void answer(WorkOrder order) {
        for (LinkEnd& end : order.ends) look_up_peer(end);
        // If the driver hangs, the other half is for saying so.
        const Deadline half(mailbox_.deadline.left() / 2);
        mailbox_.put(key("a"), encode(self_.carry_out(order, half)));
    }

    void take_answers(Conductor& conductor) {
        for (const std::uint32_t rank : working_ranks_) {
            if (!conductor.network().nodes[rank].trouble.empty()) continue;
            conductor.take(rank, decode<WorkResult>(mailbox_.get(rank, key("a"))));
        }
    }

    Mailbox mailbox_;
    const Participant& self_;
    std::uint32_t rank_;
    int step_ = 0;
    std::map<std::uint32_t, std::vector<PortInfo>> peers_;
    // Only rank 0 uses these.
    std::optional<Conductor>& conductor_;
    std::uint64_t token_ = new_token();
    std::vector<std::uint32_t> working_ranks_;
};

}  // namespace

ProtocolResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline) {
    ProtocolResult result;
    try {
        Protocol(rendezvous, self, deadline, result.conductor).to_the_end();
    } catch (const MeetingFailed& failure) {
        result.failure = failure;
    }
    return result;
}

}  // namespace ibp::fabric
