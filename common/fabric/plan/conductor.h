#pragma once

#include "fabric/plan/network.h"

namespace ibp::fabric {

// Rank 0's part: which orders follow which answers. It does no I/O.
class Conductor {
public:
    Conductor(std::vector<NodeInfo> nodes, std::uint64_t token, bool bandwidth);

    // Plans the next orders, once the answers to the last have been taken.
    Phase next();
    WorkOrder order_for(std::uint32_t rank) const { return {token_, phase_, ends_[rank], rank}; }
    // Nothing stands for an answer that could not be read.
    void take(std::uint32_t rank, const std::optional<WorkResult>& answer);

    const Network& network() const { return network_; }
    // Whether the counts are final. Until then a failure is only a suspicion.
    bool links_settled() const { return phase_ >= Phase::bandwidth && started_; }

private:
    Phase start_round(Phase round, std::size_t first_link);
    Phase start_batch();
    void assign(LinkId link, PortId port);

    Network network_;
    std::uint64_t token_;
    bool bandwidth_;
    bool started_ = false;
    Phase phase_ = Phase::stop;
    std::vector<std::vector<LinkEnd>> ends_;  // by rank
    int recounts_ = 0;
    bool counts_changed_ = false;
    std::vector<FlowBatch> batches_;  // still to come
    bool confirming_flows_ = false;
    std::vector<std::size_t> flow_of_;  // by rank, in this batch
};

}  // namespace ibp::fabric
