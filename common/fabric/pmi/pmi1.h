#pragma once

// PMI-1: lines of name=value words on a socket, such as "cmd=put_result rc=0".

#include <map>

#include "fabric/pmi/rendezvous.h"
#include "os/channel.h"
#include "text/text.h"

namespace ibp {

inline constexpr int max_ranks = 1 << 22;
// The map of ranks to nodes is one line, and takes a dozen bytes a node if they all differ.
inline constexpr std::size_t max_pmi_line_bytes = 1 << 20;

struct PmiMessage {
    explicit PmiMessage(std::string_view line = "");
    // Empty if the message has no such field.
    std::string operator[](const std::string& name) const { return value_or(fields, name); }

    std::map<std::string, std::string> fields;
};

struct PmiReceipt {
    PmiMessage message;
    RendezvousFailure failure;
};

class PmiChannel {
public:
    explicit PmiChannel(Fd socket) : lines_{std::move(socket), max_pmi_line_bytes} {}

    RendezvousFailure send(const std::string& line, Deadline deadline) const;
    PmiReceipt receive(Deadline deadline);

private:
    Channel lines_;
};

// The index of each rank's node, from PMI_process_mapping: "(vector,(0,2,3))" is two nodes, from
// node 0 on, with three ranks each. The list repeats until every rank has a node. Empty if the
// text is no such list.
std::vector<int> nodes_of_ranks(std::string_view mapping, int size);

// A client of PMI-1, which srun --mpi=pmi2 and MPICH's mpiexec speak.
class Pmi1 : public Rendezvous {
public:
    explicit Pmi1(Fd socket) : channel_(std::move(socket)) {}

    // Comes first. The launcher gives `rank` and `size` as text.
    RendezvousFailure join(const std::string& rank, const std::string& size, Deadline deadline);

    int rank() const override { return rank_; }
    int size() const override { return size_; }
    bool first_on_node() const override;

    RendezvousFailure put(const std::string& key, const std::string& value,
                          Deadline deadline) override;
    RendezvousFailure barrier(Deadline deadline) override;
    RendezvousValue get(int rank, const std::string& key, Deadline deadline) override;

    std::optional<bool> reached_barrier(int rank, Deadline deadline) override;
    std::string host_of(int rank, Deadline deadline) override;

    void finish(Deadline deadline) override;
    void abort(int status, Deadline deadline) override;

protected:
    // Fails unless the answer is of that kind and reports success.
    PmiReceipt ask(const std::string& request, const std::string& answer, Deadline deadline);
    void hang_up() { channel_ = PmiChannel(Fd()); }

private:
    PmiReceipt await(const std::string& answer, Deadline deadline);
    std::string place_of(const std::string& key, int rank) const;
    std::string arrival_name(int rank) const;
    bool publish(const std::string& name, const std::string& value, Deadline deadline);
    std::string look_up(const std::string& name, Deadline deadline);
    void call_the_roll(Deadline deadline);

    PmiChannel channel_;
    RendezvousFailure broken_;  // once set, an answer might belong to an earlier request
    int rank_ = 0;
    int size_ = 0;
    std::string store_;
    std::vector<int> node_of_rank_;
    std::optional<Strings> hosts_;
    int barriers_ = 0;
    bool in_barrier_ = false;
    bool arrival_published_ = false;
    std::map<int, std::string> rolls_;  // by the first rank of each block
};

// Loads libpmix, and answers the PMI-1 requests on channel_fd with it until that is closed.
//
// libpmix starts threads, and its calls may wait for ever, so this belongs in a Child.
// Beyond PMI-1, "cmd=get_place" gives rank=, size= and local_rank=, and "cmd=get_host rank=N" gives
// host=. An error's msg= has '+' for each space.
[[noreturn]] void bridge_to_pmix();

}  // namespace ibp
