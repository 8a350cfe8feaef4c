#include "explain/diagnosis.h"

namespace ibp::explain {
namespace {

using SignatureList = std::vector<std::size_t>;

// The first line of this kind.
std::optional<Remark> first_of(const LogEvidence& evidence, LineKind kind) {
    std::optional<Remark> first;
    for (std::size_t i = 0; i < markers().size(); ++i) {
        const auto& line = evidence.markers[i];
        if (markers()[i].kind != kind || !line || (first && first->line < *line)) continue;
        first = {std::string(markers()[i].meaning), *line};
    }
    return first;
}

bool shows(const LogEvidence& evidence, LineKind kind) {
    return first_of(evidence, kind).has_value();
}

bool failed_by_itself(const LogEvidence& evidence) {
    return shows(evidence, LineKind::died) || shows(evidence, LineKind::crashed);
}

// In the order of the log.
SignatureList seen_of(const LogEvidence& evidence, Weight weight) {
    SignatureList seen;
    for (std::size_t i = 0; i < signatures().size(); ++i) {
        if (evidence.signatures[i] && signatures()[i].weight == weight) seen.push_back(i);
    }
    std::stable_sort(seen.begin(), seen.end(), [&](std::size_t a, std::size_t b) {
        return *evidence.signatures[a] < *evidence.signatures[b];
    });
    return seen;
}

bool fits(std::size_t signature, Code code) { return signatures()[signature].fits(code); }

// How the job ended. A timeout did, unless a rank had ended before it.
std::optional<LineKind> ending_of(const LogEvidence& evidence) {
    const auto ended = first_of(evidence, LineKind::ended);
    const auto stalled = first_of(evidence, LineKind::stalled);
    for (const LineKind kind : {LineKind::died, LineKind::crashed, LineKind::ended,
                                LineKind::stalled, LineKind::failed}) {
        if (kind == LineKind::ended && ended && stalled && !(ended->line < stalled->line)) continue;
        if (shows(evidence, kind)) return kind;
    }
    return std::nullopt;
}

// A library may try several networks, and complain of all but the one that it then uses.
bool went_without(const LogEvidence& evidence, std::size_t signature) {
    if (signatures()[signature].code == Code::gpudirect_missing) {
        return !shows(evidence, LineKind::uses_gpudirect);
    }
    const auto unnamed = evidence.hosts.find("");
    if (unnamed != evidence.hosts.end() && unnamed->second.uses_rdma) return false;
    return any(evidence.hosts, [&](const auto& entry) {
        const auto& [name, host] = entry;
        return host.said[signature] &&
               !(name.empty() ? shows(evidence, LineKind::uses_rdma) : host.uses_rdma);
    });
}

// The first says why, and the later ones follow from it.
std::optional<std::size_t> first_fallback(const LogEvidence& evidence) {
    for (const std::size_t signature : seen_of(evidence, Weight::fallback)) {
        if (went_without(evidence, signature)) return signature;
    }
    return std::nullopt;
}

// Every job on a node without RDMA falls back to TCP, so that alone explains no failure.
bool fallback_matters(const LogEvidence& evidence, std::size_t signature) {
    const bool several_nodes = shows(evidence, LineKind::between_nodes) ||
                               evidence.hosts.size() - evidence.hosts.count("") > 1;
    if (failed_by_itself(evidence) || (shows(evidence, LineKind::within_node) && !several_nodes)) {
        return false;
    }
    const auto ending = ending_of(evidence);
    if (!ending || signatures()[signature].code == Code::gpudirect_missing) return !ending;
    return shows(evidence, LineKind::expects_rdma) || shows(evidence, LineKind::uses_rdma) ||
           ending == LineKind::stalled;
}

// The order of lines says nothing across files.
bool peer_was_gone(const LogEvidence& evidence, std::size_t signature) {
    for (std::size_t i = 0; i < markers().size(); ++i) {
        const auto& line = evidence.markers[i];
        if (markers()[i].kind == LineKind::ended && line &&
            line->file == evidence.signatures[signature]->file) {
            return true;
        }
    }
    return failed_by_itself(evidence);
}

std::optional<Quote> hint_for(const LogEvidence& evidence, Code code) {
    for (const std::size_t signature : seen_of(evidence, Weight::hint)) {
        if (signatures()[signature].code == code) return evidence.signatures[signature];
    }
    return std::nullopt;
}

LikelyCause cause_from(const LogEvidence& evidence, std::size_t index) {
    const Signature& signature = signatures()[index];
    LikelyCause cause{signature.code, signature.also, *evidence.signatures[index]};
    cause.is_our_own = signature.is_our_own();
    std::vector<Code>& others = cause.others;
    std::stable_partition(others.begin(), others.end(),
                          [&](Code code) { return hint_for(evidence, code).has_value(); });
    if (!others.empty()) cause.hint = hint_for(evidence, signature.code);
    // Most jobs on RoCE force a GID index, so a peer's silence is no reason to blame that first.
    const bool stays = cause.hint || (signature.code == Code::link_unreachable &&
                                      signature.weight == Weight::silence);
    if (!stays && !others.empty() && (cause.hint = hint_for(evidence, others[0]))) {
        std::swap(cause.code, others[0]);
    }
    others.resize(std::min<std::size_t>(others.size(), 2));
    return cause;
}

void add_reporters(const LogEvidence& evidence, std::size_t signature, LikelyCause& cause) {
    const bool is_fallback = signatures()[signature].weight == Weight::fallback &&
                             signatures()[signature].code != Code::gpudirect_missing;
    for (const auto& [name, host] : evidence.hosts) {
        if (!name.empty() && host.said[signature] && !(is_fallback && host.uses_rdma)) {
            cause.reported_by.push_back(name);
        }
    }
}

// One fault gives one cause: a signature that fits a known cause only adds its hosts.
void add_cause(const LogEvidence& evidence, std::size_t signature,
               std::vector<LikelyCause>& causes) {
    auto known = std::find_if(causes.begin(), causes.end(), [&](const LikelyCause& cause) {
        return fits(signature, cause.code);
    });
    if (known == causes.end()) {
        known = causes.insert(known, cause_from(evidence, signature));
    } else if (signatures()[signature].weight == Weight::effect ||
               signatures()[signature].weight == Weight::silence) {
        // Healthy hosts print these too, when another is broken.
        if (!known->reported_by.empty() && known->code != signatures()[signature].code) return;
    }
    add_reporters(evidence, signature, *known);
}

// Failures that do not say why, such as a peer's silence, in the order in which they count.
SignatureList unexplained_failures(const LogEvidence& evidence) {
    if (!seen_of(evidence, Weight::error).empty() || shows(evidence, LineKind::uses_ethernet)) {
        return {};
    }
    SignatureList failures = seen_of(evidence, Weight::effect);
    for (const std::size_t signature : seen_of(evidence, Weight::silence)) {
        if (!peer_was_gone(evidence, signature)) failures.push_back(signature);
    }
    return failures;
}

// libibverbs gives the reason for a fallback, and NCCL the host.
void add_hosts_that_fell_back(const LogEvidence& evidence, LikelyCause& cause) {
    for (const std::size_t signature : seen_of(evidence, Weight::fallback)) {
        if (fits(signature, cause.code)) add_reporters(evidence, signature, cause);
    }
}

// Lines are weighed from those that say most to those that say least, since the first line that
// fits a fault names it.
std::vector<LikelyCause> likely_causes(const LogEvidence& evidence) {
    std::vector<LikelyCause> causes;
    const auto add = [&](std::size_t signature) { add_cause(evidence, signature, causes); };
    const SignatureList failures = unexplained_failures(evidence);
    const auto fits_first_failure = [&](std::size_t signature) {
        return !failures.empty() && fits(failures[0], signatures()[signature].code);
    };
    const auto fallback = first_fallback(evidence);

    // An error is always a cause.
    for (const std::size_t error : seen_of(evidence, Weight::error)) add(error);
    // So is a fallback or a warning that explains a failure, and any warning unless the job failed
    // for its own reasons.
    if (fallback && fits_first_failure(*fallback)) add(*fallback);
    for (const std::size_t warning : seen_of(evidence, Weight::warning)) {
        if (fits_first_failure(warning) || !failed_by_itself(evidence)) add(warning);
    }
    // Of the failures only the first counts, with those that repeat it.
    for (const std::size_t failure : failures) {
        if (fits(failure, signatures()[failures[0]].code)) add(failure);
    }
    if (!fallback) return causes;

    // A fallback alone is the last resort.
    if (causes.empty() && fallback_matters(evidence, *fallback)) add(*fallback);
    if (!causes.empty() && fits(*fallback, causes[0].code) && !causes[0].is_our_own) {
        add_hosts_that_fell_back(evidence, causes[0]);
    }
    return causes;
}

// The peer that more hosts name than any other, and how many do.
std::pair<std::string, std::size_t> most_named_peer(const LogEvidence& evidence) {
    std::map<std::string, std::set<std::string>> naming;
    for (const auto& [name, host] : evidence.hosts) {
        for (const std::string& peer : host.silent_peers) {
            const auto known = evidence.host_by_address.find(peer);
            naming[known == evidence.host_by_address.end() ? peer : known->second].insert(name);
        }
    }
    std::pair<std::string, std::size_t> most;
    for (const auto& [peer, hosts] : naming) {
        if (hosts.size() == most.second) most.first.clear();
        if (hosts.size() > most.second) most = {peer, hosts.size()};
    }
    return most;
}

void implicate(const LogEvidence& evidence, LikelyCause& cause) {
    Strings& hosts = cause.reported_by;
    std::sort(hosts.begin(), hosts.end());
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    cause.nodes = hosts;
    if (cause.code != Code::link_unreachable || cause.is_our_own) return;
    const auto [peer, namers] = most_named_peer(evidence);
    cause.peer = peer;
    if (peer.empty() || starts_with(peer, "LID ")) return;
    // One host that cannot reach one peer may as well be at fault itself.
    if (namers > 1) cause.nodes.clear();
    if (!contains(cause.nodes, peer)) cause.nodes.push_back(peer);
}

std::vector<Remark> remarks_of(const LogEvidence& evidence) {
    std::vector<Remark> remarks;
    if (const auto ending = ending_of(evidence)) remarks = {first_of(evidence, *ending).value()};
    if (const SignatureList silences = seen_of(evidence, Weight::silence); !silences.empty()) {
        remarks.push_back({"that a peer stopped answering, which follows from the above",
                           *evidence.signatures[silences[0]]});
    }
    if (const auto error = first_of(evidence, LineKind::ambiguous)) remarks.push_back(*error);
    SignatureList passed_over = seen_of(evidence, Weight::warning);
    if (const auto fallback = first_fallback(evidence)) passed_over.push_back(*fallback);
    if (!passed_over.empty()) {
        remarks.push_back({"what may be " + name_of(signatures()[passed_over[0]].code) +
                               ", but the job went on after it",
                           *evidence.signatures[passed_over[0]]});
    }
    return remarks;
}

}  // namespace

Diagnosis diagnose(const LogEvidence& evidence) {
    Diagnosis diagnosis{likely_causes(evidence), {}, evidence.too_many_hosts};
    std::stable_sort(diagnosis.causes.begin(), diagnosis.causes.end(),
                     [](const LikelyCause& a, const LikelyCause& b) { return a.line < b.line; });
    for (LikelyCause& cause : diagnosis.causes) implicate(evidence, cause);
    if (diagnosis.causes.empty()) diagnosis.remarks = remarks_of(evidence);
    return diagnosis;
}

}  // namespace ibp::explain
