#pragma once

#include "fabric/plan/network.h"

namespace ibp::fabric {

// Whether each rank at work gets an order of its own, beside the Bulletin.
inline bool has_orders(Phase phase) {
    return phase == Phase::second_round || phase == Phase::bandwidth;
}

// Repeats what failed, and links ports that reached none, and groups that are apart, to ports that
// are known to work. Adds nothing if nothing failed.
void add_second_round(Network& network);

// Rank 0's part: which orders follow which answers. It does no I/O.
class Conductor {
public:
    Conductor(std::vector<NodeInfo> nodes, std::uint64_t token, bool bandwidth);

    // Plans the next orders, once the answers to the last have been taken.
    const Bulletin& next();
    const std::vector<std::uint32_t>& ranks_at_work() const { return at_work_; }
    WorkOrder order_for(std::uint32_t rank) const {
        return {0, bulletin_.phase, first_flows, ends_[rank]};
    }
    // Nothing stands for an answer that could not be read.
    void take(std::uint32_t rank, const std::optional<WorkResult>& answer);

    const Network& network() const { return network_; }
    // Whether the counts are final. Until then a failure is only a suspicion.
    bool links_settled() const { return phase_ >= Phase::bandwidth; }

private:
    Phase plan();
    void plan_first_round();
    Phase start_round(Phase round, std::size_t first_link);
    bool call_for_recount();
    Phase start_batch();
    void assign(LinkId link, PortId port);
    PortId port_at(Seat seat) const;

    Network network_;
    std::vector<PortIds> ports_of_rank_;  // by their numbers
    std::vector<std::vector<LinkId>> links_of_rank_;
    Bulletin bulletin_;
    std::vector<std::uint32_t> at_work_;
    bool bandwidth_;
    std::optional<Phase> phase_;              // of the last orders
    std::vector<std::vector<LinkEnd>> ends_;  // by rank
    int recounts_ = 0;
    bool counts_changed_ = false;
    std::vector<FlowBatch> batches_;  // still to come
    bool confirming_flows_ = false;
    std::vector<std::size_t> flow_of_;  // by rank, in this batch
};

}  // namespace ibp::fabric
