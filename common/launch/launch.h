// The caller's side of a check. It starts a process that runs without privilege, and sends it a
// request. These lines come back, in this order:
//
//     an empty one once it is the user, if it was given one; or else why it is not
//     the new history, if the request has the old one; the caller saves it, and says how that went
//     the answer: see answer/answer.h
#pragma once

#include "launch/request.h"
#include "os/child.h"

namespace ibp {

// What turns the command into such a process. The program `launch` is one, and starts sooner.
inline constexpr const char* launch_subcommand = "--internal-launch";

// That process keeps the setting `timeout`. On an overloaded node, it can take over a second more
// to start and to say where the probe was.
inline constexpr Milliseconds time_to_answer(2000);

struct Reply {
    ChildResult result;
    // Set if it did not become the user: why not, or nothing if the look-up took too long.
    std::optional<std::string> user_error = {};

    // All that root reads of an answer: "admitted" or "refused" for a job, and the report for an
    // inspection in the format `line`. Empty if there is none.
    std::string first_line() const {
        return result.ok() ? printable(result.output.substr(0, result.output.find('\n'))) : "";
    }
    // Of "ERROR ib-preflight: port-down: mlx5_0:1 is DOWN", what follows the name.
    std::string fault() const {
        const std::string line = first_line().empty()
                                     ? ": no answer: " + user_error.value_or(result.failure)
                                     : first_line();
        const std::string words = replaced(line.substr(line.find(':') + 1, 500), ";", ",");
        return keep_characters(trim(words), " ._:,/=-");
    }
};

using SaveHistory = std::function<std::string(const std::string& text)>;

// The child has been reaped when this returns, unless it cannot be killed.
Reply ask(Child& child, const Request& request, bool becomes_user, const SaveHistory& save = {});

// Raises this process's limits, if `raising`, and has this node inspected by `user`, or else by the
// caller's own. Root's part is to read PCI data, and to keep the history's file.
Reply inspect(Request& request, const std::string& user, bool raising,
              const std::string& command = "/proc/self/exe");

struct Look {
    enum Kind { fit, doubtful, unfit } kind;
    std::string fault;  // safe as a drain reason
};

// From the first line of an inspection. `load_may_explain` is asked only about a fault that load
// can cause.
Look look_in(const Reply& reply, const std::function<bool()>& load_may_explain);

// Root's own check, after a job has met a fault here. It takes at most 14 s. A node is unfit for
// what load can cause only if `is_busy` is false both before and after.
Look look_at_node(const Configuration& configuration, const std::string& node,
                  const std::string& command, const std::function<bool()>& is_busy);

// Drains whose reason starts so count towards the limit.
inline constexpr const char* drain_reason_prefix = "ib-preflight: ";
// What follows our reason, for a node that had one while it took jobs, as before a reboot. Slurm
// 24.11 and `pbsnodes -c` also leave ours behind, and that one must not pile up.
std::string kept_from(const std::string& earlier);

// A program of ours, by its path from the file that `beside` is in; or else as it was configured.
std::string installed_program(const std::string& beside, const std::string& relative,
                              const std::string& configured);

}  // namespace ibp
