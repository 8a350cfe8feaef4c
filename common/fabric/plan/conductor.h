#pragma once

#include "fabric/plan/bandwidth.h"
#include "fabric/plan/network.h"

namespace ibp::fabric {

// Rank 0's part: which orders follow which answers. It does no I/O.
class Conductor {
public:
    Conductor(std::vector<Card> cards, std::uint64_t token, bool bandwidth);

    // Plans the next orders, once the answers to the last have been taken.
    Stage next();
    Order order_for(std::uint32_t rank) const { return {token_, stage_, tasks_[rank], rank}; }
    // Nothing stands for an answer that could not be read.
    void take(std::uint32_t rank, const std::optional<Answer>& answer);

    const Network& network() const { return network_; }
    // Whether the tallies are final. Until then a failure is only a suspicion.
    bool links_settled() const { return stage_ >= Stage::bandwidth && started_; }

private:
    Stage start_round(Stage round, std::size_t first_link);
    Stage start_turn();
    bool anything_failed() const;
    void assign(LinkId link, PortId port);

    Network network_;
    std::uint64_t token_;
    bool bandwidth_;
    bool started_ = false;
    Stage stage_ = Stage::stop;
    std::vector<std::vector<Task>> tasks_;  // by rank
    int recounts_ = 0;
    bool tallies_changed_ = false;
    std::vector<Turn> turns_;  // still to come
    bool confirming_flows_ = false;
    std::vector<std::size_t> flow_of_;  // by rank, in this turn
};

}  // namespace ibp::fabric
