// Slurm cannot drain a node on a condition, so nodes that fail together may all find room under the
// limit. Each therefore drains first and counts again. The drains are put in order by the
// controller's timestamp and then by name, and a node whose place is past the limit takes its own
// back. All see the same order, so the first keep theirs and no others do.

#include "jobs/drain.h"

#include <algorithm>
#include <map>
#include <thread>
#include <tuple>

namespace ibp {
namespace {

// For each of counting, draining with counting again, and taking back.
constexpr Milliseconds time_for_a_phase(10'000);
// Timestamps are whole seconds. After this long, no later drain can come before ours in the order.
constexpr Milliseconds time_to_settle(1100);

struct NodeState {
    bool out_of_service = false;
    std::int64_t since = 0;
    std::string reason;

    bool drained_by_us() const {
        return out_of_service && starts_with(reason, drain_reason_prefix);
    }
};

struct Listing {
    std::map<std::string, NodeState> nodes;  // it has the caller's node, unless there is an error
    std::string error;
};

Listing list_nodes(const AskSlurm& ask, const std::string& node, bool alone, Deadline deadline) {
    Strings command{"sinfo",      "--all",
                    "--local",    "--Node",
                    "--noheader", "--Format=NodeList:|,StateComplete:|,TimeStamp:|,Reason:0"};
    if (alone) command.push_back("--nodes=" + node);
    const ChildResult sinfo = ask(command, deadline);
    if (!sinfo.ok()) return {{}, "sinfo failed: " + complaint_of(sinfo)};

    Listing listing;
    // A node has a line for each of its partitions.
    for (const std::string& line : split(sinfo.output, '\n')) {
        const Strings fields = split(line, '|');
        if (fields.size() < 4) continue;
        const std::string reason(trim(join({fields.begin() + 3, fields.end()}, "|")));
        const auto stops_jobs = [](const std::string& state) {
            return one_of(state, {"drain", "down", "fail"});
        };
        listing.nodes[fields[0]] = {any(split(fields[1], '+'), stops_jobs),
                                    to_number(fields[2]).value_or(0),
                                    reason == "none" ? "" : reason};
    }
    if (listing.nodes.count(node) == 0) listing.error = "sinfo lists no node of this name";
    return listing;
}

// All of our drains come before a node that is not drained.
std::size_t drains_before(const std::string& node, const Listing& listing) {
    const NodeState& own = listing.nodes.at(node);
    std::size_t count = 0;
    for (const auto& [name, state] : listing.nodes) {
        const bool earlier = std::tie(state.since, name) < std::tie(own.since, node);
        if (state.drained_by_us() && (earlier || !own.drained_by_us())) ++count;
    }
    return count;
}

// Empty if the limit leaves room for this node.
std::string want_of_room(const std::string& node, const Listing& listing, const DrainLimit& limit) {
    if (!listing.error.empty()) return listing.error;
    const std::size_t drained = drains_before(node, listing);
    if (drained < limit.out_of(listing.nodes.size())) return "";
    return "drain_limit=" + limit.text() + " is reached, with " + counted(drained, "node") +
           " drained";
}

DrainResult left_as_it_is(const NodeState& own) {
    if (own.drained_by_us()) return {true, "is already drained"};
    return {true, "is already out of service, and keeps the reason '" + excerpt(own.reason) + "'"};
}

// A node that takes jobs can have a reason too, as while it waits for a reboot. Slurm 24.11 also
// leaves ours on a node that is no longer drained, and that one must not pile up.
std::string kept_from(const std::string& earlier) {
    const std::string opening = " (was: ";
    if (earlier.empty()) return "";
    if (!starts_with(earlier, drain_reason_prefix)) return opening + earlier + ")";
    return earlier.substr(std::min(earlier.find(opening), earlier.size()));
}

DrainResult drain_and_count_again(const std::string& node, const std::string& reason,
                                  const DrainLimit& limit, const AskSlurm& ask) {
    const Strings drain{"scontrol", "update", "NodeName=" + node, "State=DRAIN",
                        "Reason=" + reason};
    const Deadline counted_by(time_for_a_phase + time_to_settle);
    // A call that failed may yet have taken effect, so only the listing tells.
    const ChildResult drained = ask(drain, Deadline(time_for_a_phase / 2));
    std::this_thread::sleep_for(time_to_settle);
    Listing listing = list_nodes(ask, node, false, counted_by);
    const std::string no_room = want_of_room(node, listing, limit);

    const Deadline taken_back_by(time_for_a_phase);
    // A controller that is too busy to list all nodes may be draining them all.
    if (!listing.error.empty()) listing = list_nodes(ask, node, true, taken_back_by);
    if (!listing.error.empty()) {
        return {false, "may be left drained, since the drained nodes could not be counted: " +
                           listing.error};
    }

    const NodeState& own = listing.nodes.at(node);
    if (!own.out_of_service) {
        return {false,
                "is not drained: " + (drained.ok() ? "it was resumed at once"
                                                   : "scontrol failed: " + complaint_of(drained))};
    }
    if (own.reason != reason) return left_as_it_is(own);
    if (no_room.empty()) return {true, "is drained"};
    // RESUME would also bring back a node that has gone down meanwhile.
    const ChildResult undone =
        ask({"scontrol", "update", "NodeName=" + node, "State=UNDRAIN"}, taken_back_by);
    if (undone.ok()) return {false, "is not drained, and took its drain back: " + no_room};
    return {false, "may be left drained, although " + no_room +
                       "; scontrol failed: " + complaint_of(undone)};
}

}  // namespace

DrainResult drain_within_limit(const std::string& node, const std::string& reason,
                               const DrainLimit& limit, const AskSlurm& ask) {
    const Listing listing = list_nodes(ask, node, false, Deadline(time_for_a_phase));
    if (!listing.error.empty()) return {false, "is not drained: " + listing.error};
    const NodeState& own = listing.nodes.at(node);
    if (own.out_of_service) return left_as_it_is(own);
    const std::string no_room = want_of_room(node, listing, limit);
    if (!no_room.empty()) return {false, "is not drained: " + no_room};
    return drain_and_count_again(node, reason + kept_from(own.reason), limit, ask);
}

}  // namespace ibp
