#pragma once

// One rank of `fabric`, from meeting the others to leaving the job. It prints nothing itself.

#include "fabric/job_report.h"
#include "fabric/plan/conductor.h"
#include "fabric/pmi/rendezvous.h"
#include "judge/judge.h"
#include "model/variables.h"
#include "report/report.h"

namespace ibp::fabric {

struct Participant {
    NodeInfo node;
    // Is called only if the node has a name.
    std::function<WorkResult(const WorkOrder&, Deadline)> carry_out;
    bool bandwidth = false;
    // Measuring takes a batch for each flow of a node, and each batch gets this long.
    Milliseconds batch_timeout{0};
};

struct ProtocolResult {
    // On rank 0, once every NodeInfo has come.
    std::optional<Conductor> conductor;
    RendezvousFailure failure;
};

ProtocolResult take_part(Rendezvous& rendezvous, const Participant& self, Deadline deadline);

// Gives the node the usable ports that count, and that NCCL's or UCX's device list selects if the
// job has one, and says which of these libraries the job shows. A node that did not pass its own
// check offers none.
void offer_ports(const Judgement& judgement, const JobSettings& variables, NodeInfo& node,
                 bool has_gpu = false);

struct RankOptions {
    std::string node;
    Settings settings;
    bool bandwidth = false;
    bool links_only = false;  // each node has reported its own faults already
    bool takes_part = true;   // or it only passes the barriers, and its node is not reported
};

// Runs the node's own check under these settings.
using CheckNode = std::function<Report(const Settings&)>;

// One rank has a report or an error to print, and an exit status to go with it. All others exit 0,
// since launchers differ in how they combine several.
struct RankResult {
    std::optional<FabricReport> report = {};
    std::string error = {};
};

// Has `tell` print the result and give the exit status. Only then does it leave the job, since that
// may have the launcher kill every rank.
int run_rank(const RankOptions& options, const CheckNode& check,
             const std::function<int(const RankResult&)>& tell);

}  // namespace ibp::fabric
