#include "fabric/pmi/rendezvous.h"

#include <fcntl.h>

#include "fabric/pmi/pmi1.h"
#include "os/child.h"
#include "os/identity.h"

namespace ibp {
namespace {

// PMIx, through a child that translates PMI-1.
class BridgedPmix : public Pmi1 {
public:
    explicit BridgedPmix(std::unique_ptr<Child> bridge)
        : Pmi1(std::move(bridge->channel.socket)), bridge_(std::move(bridge)) {
        bridge_->channel.closed = true;
    }

    RendezvousFailure start(Deadline deadline) {
        const PmiReceipt place = ask("cmd=get_place", "get_place_result", deadline);
        if (place.failure) {
            const ChildResult ending = bridge_->finish(Deadline(Milliseconds(0)));
            if (ending.ok() || ending.timed_out) return place.failure;
            return RendezvousError{false, "the process for PMIx has failed: " + ending.failure};
        }
        first_on_node_ = one_of(place.message["local_rank"], {"", "0"});
        return join(place.message["rank"], place.message["size"], deadline);
    }

    bool first_on_node() const override { return first_on_node_; }

    std::string host_of(int rank, Deadline deadline) override {
        const PmiReceipt found =
            ask("cmd=get_host rank=" + std::to_string(rank), "get_host_result", deadline);
        return excerpt(found.message["host"]);
    }

    void finish(Deadline deadline) override {
        Pmi1::finish(deadline);
        await_bridge(deadline);
    }

    void abort(int status, Deadline deadline) override {
        Pmi1::abort(status, deadline);
        await_bridge(deadline);
    }

private:
    // A late answer to an earlier request can end the wait for the last one. The bridge exits
    // once it has carried out all that it was sent, and must not be killed before.
    void await_bridge(Deadline deadline) {
        hang_up();
        bridge_->finish(deadline);
    }

    std::unique_ptr<Child> bridge_;
    bool first_on_node_ = true;
};

}  // namespace

bool launcher_offers_rendezvous() { return has_variable("PMI_FD") || has_variable("PMIX_RANK"); }

// mpirun and mpiexec start their own daemons through srun, so a rank can inherit the variables of
// both protocols. A socket that is still open belongs to the launcher that is nearest.
JoinedRendezvous join_rendezvous(Deadline deadline) {
    const std::string named = environment_value("PMI_FD");
    const int socket = to_number<int>(named).value_or(-1);
    if (is_socket(socket)) {
        fcntl(socket, F_SETFD, FD_CLOEXEC);
        auto client = std::make_unique<Pmi1>(Fd(socket));
        const RendezvousFailure failure =
            client->join(environment_value("PMI_RANK"), environment_value("PMI_SIZE"), deadline);
        return {failure ? nullptr : std::move(client), failure};
    }
    if (has_variable("PMIX_RANK")) {
        auto client = std::make_unique<BridgedPmix>(std::make_unique<Child>(bridge_to_pmix));
        const RendezvousFailure failure = client->start(deadline);
        return {failure ? nullptr : std::move(client), failure};
    }
    const std::string message =
        "PMI_FD=" + excerpt(named) +
        " is no open socket; a wrapper between the launcher and this command closed it";
    return {nullptr, RendezvousError{false, message}};
}

}  // namespace ibp
