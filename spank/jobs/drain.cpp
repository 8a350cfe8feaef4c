// Slurm cannot drain a node on a condition, so nodes that fail together may all find room under the
// limit. Each therefore drains first and counts again. The drains are put in order by the
// controller's timestamp and then by name, and a node whose place is past the limit takes its own
// back. All see the same order, so the first keep theirs and no others do.

#include "jobs/drain.h"

#include <fcntl.h>
#include <sys/file.h>

#include <set>
#include <thread>
#include <tuple>

#include "settings/hostlist.h"

namespace ibp {
namespace {

// Timestamps are whole seconds. After this long, no later drain can come before ours in the order.
constexpr Milliseconds time_to_settle(1100);

// Empty if the limit leaves room for this node. A number holds in the cluster, and a share in each
// partition of the node.
std::string want_of_room(const std::string& node, const Listing& listing, const DrainLimit& limit) {
    for (const NodeState& own : listing.own) {
        std::size_t size = own.powered_up ? 0 : 1;
        std::set<std::string> drained;
        for (const NodeState& state : listing.all) {
            if (limit.is_share && state.partition != own.partition) continue;
            if (state.powered_up) size += state.count;
            for (const std::string& name : hosts_in(state.drained_by_us() ? state.nodes : "")) {
                // All of our drains come before a node that is not drained.
                const bool earlier = std::tie(state.since, name) < std::tie(own.since, node);
                if (earlier || !own.drained_by_us()) drained.insert(name);
            }
        }
        if (drained.size() < limit.out_of(size)) continue;
        return "drain_limit=" + limit.text() + " is reached, with " +
               counted(drained.size(), "node") + " drained" +
               (limit.is_share ? " in the partition " + excerpt(own.partition) : "");
    }
    return listing.error;
}

DrainResult left_as_it_is(const NodeState& own) {
    if (own.drained_by_us()) return {true, "is already drained"};
    return {true, "is already out of service, and keeps the reason '" + excerpt(own.reason) + "'"};
}

DrainResult drain_and_count_again(const std::string& node, const std::string& reason,
                                  const DrainLimit& limit, const AskSlurm& ask,
                                  Milliseconds time_for_a_phase) {
    const Deadline counted_by(time_for_a_phase + time_to_settle);
    // A call that failed may yet have taken effect, so only the listing tells.
    const ChildResult drained =
        ask(update_node(node, "DRAIN", {"Reason=" + reason}), Deadline(time_for_a_phase / 2));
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

    const NodeState& own = listing.own.front();
    if (!own.out_of_service) {
        return {false,
                "is not drained: " + (drained.ok() ? "it was resumed at once"
                                                   : "scontrol failed: " + complaint_of(drained))};
    }
    if (own.reason != reason) return left_as_it_is(own);
    if (no_room.empty()) return {true, "is drained"};
    // RESUME would also bring back a node that has gone down meanwhile.
    const ChildResult undone = ask(update_node(node, "UNDRAIN"), taken_back_by);
    if (undone.ok()) return {false, "is not drained, and took its drain back: " + no_room};
    return {false, "may be left drained, although " + no_room +
                       "; scontrol failed: " + complaint_of(undone)};
}

}  // namespace

// Not with --Node, whose time grows with the square of the cluster's size.
Listing list_nodes(const AskSlurm& ask, const std::string& node, bool alone, Deadline deadline) {
    Strings command{
        "sinfo", "--all", "--local", "--noheader",
        "--Format=PartitionName:|,NodeList:|,Nodes:|,StateComplete:|,TimeStamp:|,Reason:0"};
    if (alone) command.push_back("--nodes=" + node);
    const ChildResult sinfo = ask(command, deadline);
    if (!sinfo.ok()) return {{}, {}, "sinfo failed: " + complaint_of(sinfo)};

    Listing listing;
    for (const std::string& line : split(sinfo.output, '\n')) {
        const Strings fields = split(line, '|');
        if (fields.size() < 6) continue;
        const std::string reason(trim(join({fields.begin() + 5, fields.end()}, "|")));
        listing.all.push_back(
            {fields[0], fields[1], to_number<std::size_t>(fields[2]).value_or(0),
             is_out_of_service(fields[3]), !contains(split(fields[3], '+'), "powered_down"),
             to_number(fields[4]).value_or(0), reason == "none" ? "" : reason, fields[3]});
        const auto hosts = HostList::parse(fields[1]);
        if (hosts && hosts->matches(node)) listing.own.push_back(listing.all.back());
    }
    if (listing.own.empty()) listing.error = "sinfo lists no node of this name";
    return listing;
}

DrainResult drain_within_limit(const std::string& node, const std::string& reason,
                               const DrainLimit& limit, const AskSlurm& ask,
                               Milliseconds patience) {
    // For each of counting, draining with counting again, and taking back.
    const Milliseconds time_for_a_phase = (patience - time_to_settle) / 3;
    const Listing listing = list_nodes(ask, node, false, Deadline(time_for_a_phase));
    if (!listing.error.empty()) return {false, "is not drained: " + listing.error};
    const NodeState& own = listing.own.front();
    if (own.out_of_service) return left_as_it_is(own);
    const std::string no_room = want_of_room(node, listing, limit);
    if (!no_room.empty()) return {false, "is not drained: " + no_room};
    return drain_and_count_again(node, reason + kept_from(own.reason), limit, ask,
                                 time_for_a_phase);
}

DrainLock::DrainLock(Deadline deadline, const char* path)
    : file(open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) {
    while (file && !timed_out && flock(file.get(), LOCK_EX | LOCK_NB) != 0 &&
           errno == EWOULDBLOCK) {
        timed_out = deadline.passed();
        std::this_thread::sleep_for(Milliseconds(50));
    }
}

void prepare_to_drain(const std::string& node, Milliseconds longest) {
    // SINFO_PARTITION, SLURM_CLUSTERS and their like would change what is counted, and where.
    keep_only_variables([](auto name) { return name == "PATH" || leads_to_controller(name); });
    // Slurm gives a prolog no PATH, so any that is set comes from the site's own script.
    if (!has_variable("PATH")) set_variable("PATH", "/usr/local/bin:/usr/bin:/bin");
    set_variable("SLURM_TIME_FORMAT", "%s");
    const auto most = static_cast<std::size_t>(longest.count());
    std::this_thread::sleep_for(Milliseconds(std::hash<std::string>()(node) % (most + 1)));
}

}  // namespace ibp
