// What only the lines of several hosts together can show.

#include <utility>

#include "explain/diagnosis.h"

namespace ibp::explain {
namespace {

// The peer that more hosts name than any other, and how many do.
std::pair<std::string, std::size_t> most_named_peer(const LogEvidence& evidence) {
    std::map<std::string, std::set<std::string>> naming;
    for (const auto& [name, host] : evidence.hosts) {
        for (const std::string& peer : host.silent_peers) {
            naming[value_or(evidence.host_by_address, peer, peer)].insert(name);
        }
    }
    std::pair<std::string, std::size_t> most;
    for (const auto& [peer, hosts] : naming) {
        if (hosts.size() == most.second) most.first.clear();
        if (hosts.size() > most.second) most = {peer, hosts.size()};
    }
    return most;
}

// One bad port would be at the same end of every failure, and a bad node would fail within a rail.
bool only_crossings_fail(const LogEvidence& evidence) {
    std::set<std::string> ours, theirs;
    for (const auto& [our, their] : evidence.silent_adapters) {
        if (our == their) return false;
        ours.insert(our);
        theirs.insert(their);
    }
    return ours.size() > 1 && theirs.size() > 1;
}

// A host that lacks one adapter pairs the rest with the wrong rails. In pods, all hosts lack some.
bool blames_closed_adapter(const LogEvidence& evidence, LikelyCause& cause) {
    for (std::size_t i = 0; i < signatures().size(); ++i) {
        if (!evidence.signatures[i] || signatures()[i].code != Code::device_denied) continue;
        Strings denied;
        bool others_open_all = false;
        for (const auto& [name, host] : evidence.hosts) {
            if (host.said[i] && !name.empty()) denied.push_back(name);
            others_open_all =
                others_open_all || (!host.said[i] && contains(cause.reported_by, name));
        }
        if (denied.empty() || !others_open_all) continue;
        cause = {Code::device_denied,    {cause.code}, cause.line,
                 evidence.signatures[i], denied,       cause.reported_by};
        return true;
    }
    return false;
}

}  // namespace

void implicate(const LogEvidence& evidence, LikelyCause& cause) {
    cause.nodes = cause.reported_by = distinct(cause.reported_by);
    if (cause.code != Code::link_unreachable || cause.is_our_own) return;
    if (only_crossings_fail(evidence)) {
        cause.others = {std::exchange(cause.code, Code::rails_isolated)};
        return;
    }
    if (blames_closed_adapter(evidence, cause)) return;
    const auto [peer, namers] = most_named_peer(evidence);
    cause.peer = peer;
    if (peer.empty() || starts_with(peer, "LID ")) return;
    // One host that cannot reach one peer may as well be at fault itself.
    if (namers > 1) cause.nodes.clear();
    if (namers > 1 && cause.meaning.fix.empty()) {
        cause.meaning.fix =
            "unless its rank had died, check the silent peer's port, cable and switch port, and on "
            "RoCE its address and routes";
    }
    if (!contains(cause.nodes, peer)) cause.nodes.push_back(peer);
}

std::optional<LikelyCause> networks_that_differ(const LogEvidence& evidence) {
    std::map<std::string, Strings> users;
    for (const auto& [name, host] : evidence.hosts) {
        if (!name.empty() && !host.network.empty()) users[host.network].push_back(name);
    }
    const auto first = first_of(evidence, LineKind::names_network);
    if (users.size() < 2 || !first) return std::nullopt;
    const auto& fewest = least_by(users, [](auto& network) { return network.second.size(); });
    LikelyCause cause{Code::library_missing, {}, first->line};
    cause.reported_by = fewest.second;
    cause.meaning = {
        "",
        "NCCL's network plugin on these nodes is not that of the others, so they cannot connect",
        "user", "give all nodes the same libnccl-net.so, or set NCCL_NET_PLUGIN=none"};
    return cause;
}

}  // namespace ibp::explain
