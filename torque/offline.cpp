#include "offline.h"

#include "launch/answer/answer.h"
#include "os/identity.h"
#include "os/syslog.h"

namespace ibp {
namespace {

// The server refuses one of more than 256 characters.
constexpr std::size_t max_note = 250;

struct Node {
    std::string name;
    std::string host = {};  // as its pbs_mom reports it
    std::string note = {};
    bool offline = false;

    bool offline_by_us() const { return offline && starts_with(note, drain_reason_prefix); }
};

void read_attribute(std::string_view line, Node& node) {
    const std::string_view key = line.substr(0, line.find(" = "));
    const std::string_view value = after(line, " = ");
    if (value.empty()) return;
    if (key == "state") node.offline = contains(split(value, ','), "offline");
    if (key == "note") node.note = value;
    if (key != "status") return;
    const std::string fields = "," + std::string(value);
    node.host = between(between(fields, ",uname=", ','), " ", ' ');
}

std::vector<Node> read_nodes(const ChildResult& listing) {
    std::vector<Node> nodes;
    for (const std::string& line : split(listing.ok() ? listing.output : "", '\n')) {
        if (line.empty()) continue;
        if (line[0] != ' ') {
            nodes.push_back({line});
        } else if (!nodes.empty()) {
            read_attribute(trim(line), nodes.back());
        }
    }
    return nodes;
}

// Torque's name for a node may be anything, and a guess could take out a healthy one.
std::optional<Node> find_node(const std::vector<Node>& nodes, const std::string& host) {
    const auto found = filtered(nodes, [&](const Node& node) { return node.host == host; });
    if (found.size() != 1 || starts_with(found[0].name, "-")) return std::nullopt;
    return found[0];
}

// Empty if the limit leaves room for this node.
std::string want_of_room(const std::vector<Node>& nodes, const Node& own, const DrainLimit& limit) {
    const std::size_t others = count_where(
        nodes, [&](const Node& node) { return node.offline_by_us() && node.name != own.name; });
    if (others < limit.out_of(nodes.size())) return "";
    return "drain_limit=" + limit.text() + " is reached, with " + counted(others, "node") +
           " offline";
}

std::string note_for(const std::string& fault, const std::string& earlier) {
    const std::string ours =
        (starts_with(fault, drain_reason_prefix) ? "" : drain_reason_prefix) + fault;
    const std::string kept = kept_from(earlier).substr(0, max_note - 60);
    return ours.substr(0, max_note - kept.size()) + kept;
}

// Gives no arguments.
std::string tell(const Offlining& steps, const std::string& standing) {
    send_to_syslog(
        {"prologue: " + printable(short_name(steps.host)) + " " + standing + "; " + steps.fault,
         true});
    return "";
}

}  // namespace

std::string suspected_faults(const Request& request, const std::optional<Reply>& reply) {
    const auto is_suspect = [](const Finding& finding) {
        return refuses(Mode::strict, finding) && other_nodes_may_lack(finding);
    };
    return codes_of(filtered(answer_in(reply, request).under_strict, is_suspect),
                    Severity::unknown);
}

std::string arguments_to_set_offline(const Offlining& steps) {
    const std::string stays = "is not set offline: ";
    if (!steps.before.ok()) {
        return tell(steps, stays + "pbsnodes failed: " + complaint_in(steps.before));
    }
    const std::vector<Node> nodes = read_nodes(steps.before);
    const auto own = find_node(nodes, steps.host);
    if (!own) return tell(steps, stays + "pbsnodes lists no node of this host, or several");
    if (own->offline) return tell(steps, "is already offline");
    const std::string no_room = want_of_room(nodes, *own, steps.limit);
    if (!no_room.empty()) return tell(steps, stays + no_room);
    return join({"-o", "-N", note_for(steps.fault, own->note), own->name}, "\n");
}

std::string arguments_to_take_back(const Offlining& steps) {
    const auto before = find_node(read_nodes(steps.before), steps.host);
    if (!before) return "";
    // A call that failed may yet have taken effect, so only the listing tells.
    const std::vector<Node> nodes = read_nodes(steps.after);
    const auto own = find_node(nodes, steps.host);
    if (own && !own->offline) {
        return tell(steps,
                    "is not set offline: pbsnodes -o, for which root on this node must be one of "
                    "the server's operators, had no effect: " +
                        complaint_in(steps.set));
    }
    if (own && !own->offline_by_us()) return tell(steps, "is already offline");
    const std::string no_room =
        own ? want_of_room(nodes, *own, steps.limit) : "the offline nodes could not be counted";
    if (no_room.empty()) return tell(steps, "is set offline");
    tell(steps, "is put back in service: " + no_room);
    return join({"-c", "-N", before->note, before->name}, "\n");
}

std::string complaint_in(const ChildResult& result) {
    const Strings lines = nonempty_pieces(result.errors, '\n');
    return printable((lines.empty() ? result.failure : lines.back()).substr(0, 200));
}

}  // namespace ibp
