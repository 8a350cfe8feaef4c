#include "job.h"

#include "os/files.h"
#include "os/identity.h"

namespace ibp {

std::optional<TorqueJob> read_job(const Strings& arguments) {
    // The sixth is the queue. The seventh, the account, is lost by a wrapper that passes $*.
    if (arguments.size() < 6) return std::nullopt;
    // A node in doubt acts as a sister, which never exits with an error.
    const bool first_node = environment_value("PBS_NODENUM") == "0";
    TorqueJob job{arguments[0], arguments[1], arguments[2],
                  arguments[3], arguments[4], environment_value("PBS_O_WORKDIR"),
                  first_node};
    // With this variable, pbs_mom fills the file with the user's text instead of the job's nodes.
    if (first_node && !has_variable("BEOWULF_JOB_MAP")) {
        job.nodes = parse_node_file(read_file(environment_value("PBS_NODEFILE"), 64 << 20).text);
    }
    job.asked_nodes = environment_value("PBS_RESOURCE_NODES");
    return job;
}

Strings parse_node_file(std::string_view text) {
    Strings nodes = nonempty_pieces(text, '\n');
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

std::string asked_mode(std::string_view resources) {
    // Sites keep their own words in `other` too. pbs_mom does not quote a comma between them, so
    // nothing shows where `other` ends.
    constexpr std::string_view separators = ",:;+= \t";
    constexpr std::string_view asks = "ib-preflight=";
    const std::string list = "," + lower(resources);
    const std::size_t other = list.find(",other=");
    std::string mode;
    for (auto at = list.find(asks, other); at != std::string::npos; at = list.find(asks, at + 1)) {
        if (!contains(separators, list[at - 1])) continue;
        const std::string_view rest = trim(std::string_view(list).substr(at + asks.size()));
        mode = rest.substr(0, rest.find_first_of(separators));
        // No mode, but a wish all the same, which the plan complains of.
        if (mode.empty()) mode = " ";
    }
    return mode;
}

}  // namespace ibp
