#include "fabric/pmi/rendezvous.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "fabric/pmi/pmi1.h"
#include "fabric/pmi/pmix_bridge.h"
#include "os/identity.h"

namespace ibp {
namespace {

// PMIx, through a child that translates PMI-1.
class BridgedPmix : public Pmi1 {
public:
    using Pmi1::Pmi1;

    RendezvousFailure start(Deadline deadline) {
        const PmiReceipt place = ask("cmd=get_place", "get_place_result", deadline);
        if (place.failure) return place.failure;
        first_on_node_ = one_of(place.message["local_rank"], {"", "0"});
        return join(place.message["rank"], place.message["size"], deadline);
    }

    bool first_on_node() const override { return first_on_node_; }

    std::string host_of(int rank, Deadline deadline) override {
        const PmiReceipt found =
            ask("cmd=get_host rank=" + std::to_string(rank), "get_host_result", deadline);
        return excerpt(found.message["host"]);
    }

private:
    bool first_on_node_ = true;
};

JoinedRendezvous failed(const std::string& message) {
    return {nullptr, RendezvousError{false, message}};
}

JoinedRendezvous join_pmi1(Fd socket, Deadline deadline) {
    fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
    auto client = std::make_unique<Pmi1>(std::move(socket));
    const RendezvousFailure failure =
        client->join(environment_value("PMI_RANK"), environment_value("PMI_SIZE"), deadline);
    if (failure) return {nullptr, failure};
    return {std::move(client), std::nullopt};
}

JoinedRendezvous join_pmix(Deadline deadline) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return failed("cannot make a socket for PMIx: " + error_text(errno));
    }
    auto client = std::make_unique<BridgedPmix>(Fd(ends[0]));
    PmiChannel bridge_end{Fd(ends[1])};
    const pid_t bridge = fork();
    if (bridge < 0) return failed("cannot start a process for PMIx: " + error_text(errno));
    if (bridge == 0) {
        // It ends when the socket closes or, if it is stuck in libpmix, with this process.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        client.reset();
        bridge_to_pmix(bridge_end);
        _exit(0);
    }
    // Closed here, so that a crash of the bridge is seen at once.
    bridge_end = PmiChannel(Fd());
    const RendezvousFailure failure = client->start(deadline);
    if (failure) return {nullptr, failure};
    return {std::move(client), std::nullopt};
}

}  // namespace

bool launcher_offers_rendezvous() {
    return !environment_value("PMI_FD").empty() || !environment_value("PMIX_RANK").empty();
}

// mpirun and mpiexec start their own daemons through srun, so a rank can inherit the variables of
// both protocols. A socket that is still open belongs to the launcher that is nearest.
JoinedRendezvous join_rendezvous(Deadline deadline) {
    const std::string named = environment_value("PMI_FD");
    const int socket = to_number<int>(named).value_or(-1);
    struct stat status {};
    if (fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode)) {
        return join_pmi1(Fd(socket), deadline);
    }
    if (!environment_value("PMIX_RANK").empty()) return join_pmix(deadline);
    return failed("PMI_FD=" + excerpt(named) +
                  " is no open socket; a wrapper between the launcher and this command closed it");
}

}  // namespace ibp
