#include "explain/diagnosis.h"

namespace ibp::explain {
namespace {

using SignList = std::vector<std::size_t>;

// The entry of the marks that has this mark and was seen first.
std::optional<Remark> first_of(const Evidence& evidence, Mark mark) {
    std::optional<Remark> first;
    for (std::size_t i = 0; i < marks().size(); ++i) {
        const auto& line = evidence.marks[i];
        if (marks()[i].mark != mark || !line || (first && first->line < *line)) continue;
        first = {std::string(marks()[i].meaning), *line};
    }
    return first;
}

bool shows(const Evidence& evidence, Mark mark) { return first_of(evidence, mark).has_value(); }

bool failed_by_itself(const Evidence& evidence) {
    return shows(evidence, Mark::died) || shows(evidence, Mark::crashed);
}

// In the order of the log.
SignList seen_of(const Evidence& evidence, Weight weight) {
    SignList seen;
    for (std::size_t i = 0; i < signs().size(); ++i) {
        if (evidence.signs[i] && signs()[i].weight == weight) seen.push_back(i);
    }
    std::stable_sort(seen.begin(), seen.end(), [&](std::size_t a, std::size_t b) {
        return *evidence.signs[a] < *evidence.signs[b];
    });
    return seen;
}

bool fits(std::size_t sign, Code code) { return signs()[sign].fits(code); }

// How the job ended. A timeout did, unless a rank had ended before it.
std::optional<Mark> ending_of(const Evidence& evidence) {
    const auto ended = first_of(evidence, Mark::ended);
    const auto stalled = first_of(evidence, Mark::stalled);
    for (const Mark mark : {Mark::died, Mark::crashed, Mark::ended, Mark::stalled, Mark::failed}) {
        if (mark == Mark::ended && ended && stalled && !(ended->line < stalled->line)) continue;
        if (shows(evidence, mark)) return mark;
    }
    return std::nullopt;
}

// A library may try several networks, and complain of all but the one that it then uses.
bool went_without(const Evidence& evidence, std::size_t sign) {
    if (signs()[sign].code == Code::gpudirect_missing) {
        return !shows(evidence, Mark::uses_gpudirect);
    }
    const auto unnamed = evidence.hosts.find("");
    if (unnamed != evidence.hosts.end() && unnamed->second.uses_rdma) return false;
    return any(evidence.hosts, [&](const auto& entry) {
        const auto& [name, host] = entry;
        return host.said[sign] &&
               !(name.empty() ? shows(evidence, Mark::uses_rdma) : host.uses_rdma);
    });
}

// The first says why, and the later ones follow from it.
std::optional<std::size_t> first_fallback(const Evidence& evidence) {
    for (const std::size_t sign : seen_of(evidence, Weight::fallback)) {
        if (went_without(evidence, sign)) return sign;
    }
    return std::nullopt;
}

// Every job on a node without RDMA falls back to TCP, so that alone explains no failure.
bool fallback_matters(const Evidence& evidence, std::size_t sign) {
    const bool several_nodes = shows(evidence, Mark::between_nodes) ||
                               evidence.hosts.size() - evidence.hosts.count("") > 1;
    if (failed_by_itself(evidence) || (shows(evidence, Mark::within_node) && !several_nodes)) {
        return false;
    }
    const auto ending = ending_of(evidence);
    if (!ending || signs()[sign].code == Code::gpudirect_missing) return !ending;
    return shows(evidence, Mark::expects_rdma) || shows(evidence, Mark::uses_rdma) ||
           ending == Mark::stalled;
}

// The order of lines says nothing across files.
bool peer_was_gone(const Evidence& evidence, std::size_t sign) {
    for (std::size_t i = 0; i < marks().size(); ++i) {
        const auto& line = evidence.marks[i];
        if (marks()[i].mark == Mark::ended && line && line->file == evidence.signs[sign]->file) {
            return true;
        }
    }
    return failed_by_itself(evidence);
}

std::optional<Quote> hint_for(const Evidence& evidence, Code code) {
    for (const std::size_t sign : seen_of(evidence, Weight::hint)) {
        if (signs()[sign].code == code) return evidence.signs[sign];
    }
    return std::nullopt;
}

Cause cause_from(const Evidence& evidence, std::size_t index) {
    const Sign& sign = signs()[index];
    Cause cause{sign.code, sign.also, *evidence.signs[index]};
    cause.is_our_own = sign.is_our_own();
    std::vector<Code>& others = cause.others;
    std::stable_partition(others.begin(), others.end(),
                          [&](Code code) { return hint_for(evidence, code).has_value(); });
    if (!others.empty()) cause.hint = hint_for(evidence, sign.code);
    // Most jobs on RoCE force a GID index, so a peer's silence is no reason to blame that first.
    const bool stays =
        cause.hint || (sign.code == Code::link_unreachable && sign.weight == Weight::silence);
    if (!stays && !others.empty() && (cause.hint = hint_for(evidence, others[0]))) {
        std::swap(cause.code, others[0]);
    }
    others.resize(std::min<std::size_t>(others.size(), 2));
    return cause;
}

void add_reporters(const Evidence& evidence, std::size_t sign, Cause& cause) {
    const bool is_fallback =
        signs()[sign].weight == Weight::fallback && signs()[sign].code != Code::gpudirect_missing;
    for (const auto& [name, host] : evidence.hosts) {
        if (!name.empty() && host.said[sign] && !(is_fallback && host.uses_rdma)) {
            cause.reported_by.push_back(name);
        }
    }
}

// One fault gives one cause: a sign that fits a known cause only adds its hosts.
void consider(const Evidence& evidence, std::size_t sign, std::vector<Cause>& causes) {
    auto known = std::find_if(causes.begin(), causes.end(),
                              [&](const Cause& cause) { return fits(sign, cause.code); });
    if (known == causes.end()) {
        known = causes.insert(known, cause_from(evidence, sign));
    } else if (signs()[sign].weight == Weight::effect || signs()[sign].weight == Weight::silence) {
        // Healthy hosts print these too, when another is broken.
        if (!known->reported_by.empty() && known->code != signs()[sign].code) return;
    }
    add_reporters(evidence, sign, *known);
}

// From what says most to what says least.
std::vector<Cause> causes_of(const Evidence& evidence) {
    std::vector<Cause> causes;
    for (const std::size_t sign : seen_of(evidence, Weight::error)) {
        consider(evidence, sign, causes);
    }

    // Of the failures that do not say why, only the first counts, and only without an error.
    SignList failures = seen_of(evidence, Weight::effect);
    for (const std::size_t sign : seen_of(evidence, Weight::silence)) {
        if (!peer_was_gone(evidence, sign)) failures.push_back(sign);
    }
    if (!causes.empty() || shows(evidence, Mark::uses_ethernet)) failures.clear();
    const auto explains_failure = [&](std::size_t sign) {
        return !failures.empty() && fits(failures[0], signs()[sign].code);
    };

    const auto fallback = first_fallback(evidence);
    if (fallback && explains_failure(*fallback)) consider(evidence, *fallback, causes);
    for (const std::size_t sign : seen_of(evidence, Weight::warning)) {
        if (explains_failure(sign) || !failed_by_itself(evidence)) consider(evidence, sign, causes);
    }
    for (const std::size_t sign : failures) {
        if (fits(sign, signs()[failures[0]].code)) consider(evidence, sign, causes);
    }
    if (causes.empty() && fallback && fallback_matters(evidence, *fallback)) {
        consider(evidence, *fallback, causes);
    }
    if (fallback && !causes.empty() && fits(*fallback, causes[0].code) && !causes[0].is_our_own) {
        // libibverbs gives the reason, and NCCL the host.
        for (const std::size_t sign : seen_of(evidence, Weight::fallback)) {
            if (fits(sign, causes[0].code)) add_reporters(evidence, sign, causes[0]);
        }
    }
    return causes;
}

// The peer that more hosts name than any other, and how many do.
std::pair<std::string, std::size_t> most_named_peer(const Evidence& evidence) {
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

void implicate(const Evidence& evidence, Cause& cause) {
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

std::vector<Remark> remarks_of(const Evidence& evidence) {
    std::vector<Remark> remarks;
    if (const auto ending = ending_of(evidence)) remarks = {first_of(evidence, *ending).value()};
    if (const auto error = first_of(evidence, Mark::ambiguous)) remarks.push_back(*error);
    if (const SignList silences = seen_of(evidence, Weight::silence); !silences.empty()) {
        remarks.push_back({"that a peer stopped answering, which follows from the above",
                           *evidence.signs[silences[0]]});
    }
    SignList passed_over = seen_of(evidence, Weight::warning);
    if (const auto fallback = first_fallback(evidence)) passed_over.push_back(*fallback);
    if (!passed_over.empty()) {
        remarks.push_back({"what may be " + name_of(signs()[passed_over[0]].code) +
                               ", but the job went on after it",
                           *evidence.signs[passed_over[0]]});
    }
    return remarks;
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence) {
    Diagnosis diagnosis{causes_of(evidence), {}, evidence.too_many_hosts};
    std::stable_sort(diagnosis.causes.begin(), diagnosis.causes.end(),
                     [](const Cause& a, const Cause& b) { return a.line < b.line; });
    for (Cause& cause : diagnosis.causes) implicate(evidence, cause);
    if (diagnosis.causes.empty()) diagnosis.remarks = remarks_of(evidence);
    return diagnosis;
}

}  // namespace ibp::explain
