#pragma once

// How the ranks of a job find each other: through the key-value store of the launcher that started
// them. No call outlasts its deadline, and none starts a thread in this process.

#include <memory>
#include <optional>
#include <string>

#include "os/deadline.h"

namespace ibp {

// Slurm reads a whole command, with its key and the store's name, into 1,024 bytes.
inline constexpr std::size_t max_value_bytes = 900;
inline constexpr std::size_t max_key_bytes = 16;

struct RendezvousError {
    bool timed_out = false;
    std::string message;  // printable
};
// Empty if all went well.
using RendezvousFailure = std::optional<RendezvousError>;

struct RendezvousValue {
    std::string text;  // untrusted, and at most max_value_bytes long
    RendezvousFailure failure;
};

class Rendezvous {
public:
    virtual ~Rendezvous() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    // False only if the launcher says that a lower rank runs on this node.
    virtual bool first_on_node() const = 0;

    // Each rank has its own keys, of letters and digits, and puts each of them once. A value is
    // not empty, and is printable ASCII without ' ' or '='.
    virtual RendezvousFailure put(const std::string& key, const std::string& value,
                                  Deadline deadline) = 0;
    // Waits for every rank. What they have put can be read only after it, even by its writer, and
    // only until the next.
    // Once it has failed, only the calls below `get` are of use.
    virtual RendezvousFailure barrier(Deadline deadline) = 0;
    // Ask only for what that rank is sure to have put: a launcher may wait for a missing key.
    virtual RendezvousValue get(int rank, const std::string& key, Deadline deadline) = 0;

    // After a barrier has timed out: whether that rank came to it too. Nothing if the launcher
    // cannot tell. Each question may cost a round trip to the launcher's own node.
    virtual std::optional<bool> reached_barrier(int rank, Deadline deadline) = 0;
    // The launcher's name for the node of that rank, printable; empty if it does not tell.
    virtual std::string host_of(int rank, Deadline deadline) = 0;

    // mpirun and mpiexec take a rank that exits without this for a crash, and kill the others.
    virtual void finish(Deadline deadline) = 0;
    // Instead of `finish`: has the launcher kill every rank, this one too, so print first. It is
    // the only way to end a rank that is stuck. srun --mpi=pmi2 then exits 137, whatever the
    // status.
    virtual void abort(int status, Deadline deadline) = 0;
};

// Whether a launcher started this process and offers it PMI-1 or PMIx.
bool launcher_offers_rendezvous();

struct JoinedRendezvous {
    std::unique_ptr<Rendezvous> rendezvous;  // null after a failure
    RendezvousFailure failure;
};
// A process can join once.
JoinedRendezvous join_rendezvous(Deadline deadline);

}  // namespace ibp
