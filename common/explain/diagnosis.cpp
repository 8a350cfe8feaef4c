#include "explain/diagnosis.h"

#include <utility>

namespace ibp::explain {
namespace {

using SignatureList = std::vector<std::size_t>;

bool shows(const LogEvidence& evidence, LineKind kind) {
    return first_of(evidence, kind).has_value();
}

bool failed_by_itself(const LogEvidence& evidence) {
    return shows(evidence, LineKind::died) || shows(evidence, LineKind::crashed);
}

// As with an exception or a lack of memory, but not with a crash that a library can cause.
bool failed_in_own_words(const LogEvidence& evidence) {
    const auto fault = first_of(evidence, LineKind::memory_fault);
    return any(std::array{LineKind::died, LineKind::crashed}, [&](LineKind kind) {
        const auto ending = first_of(evidence, kind);
        return ending && (!fault || ending->line < fault->line);
    });
}

// In the order of the log.
SignatureList seen_of(const LogEvidence& evidence, Weight weight) {
    SignatureList seen;
    for (std::size_t i = 0; i < signatures().size(); ++i) {
        if (evidence.signatures[i] && signatures()[i].weight == weight) seen.push_back(i);
    }
    sort_by(seen, [&](std::size_t i) { return LogPlace(*evidence.signatures[i]); });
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

// A lack of memory that can be registered or shared is known to crash a rank.
bool warning_matters(const LogEvidence& evidence, std::size_t signature) {
    const bool crashes = fits(signature, Code::mtt_low) || fits(signature, Code::shm_low);
    return !(crashes ? failed_in_own_words(evidence) : failed_by_itself(evidence));
}

// The order of lines says nothing across files.
bool peer_was_gone(const LogEvidence& evidence, std::size_t signature) {
    const std::size_t file = evidence.signatures[signature]->file;
    for (std::size_t i = 0; i < markers().size(); ++i) {
        const auto& line = evidence.markers[i];
        if (markers()[i].kind == LineKind::ended && line && line->file == file) return true;
    }
    return failed_by_itself(evidence);
}

// A complaint did not end a job that had begun to end, that outlived it, or that had a bug.
bool ended_otherwise(const LogEvidence& evidence, std::size_t signature) {
    const Quote& line = *evidence.signatures[signature];
    const auto speaks_against = [&](LineKind kind) {
        const auto ending = first_of(evidence, kind);
        if (!ending || ending->line.file != line.file) return false;
        return ending->line < line ||
               (kind != LineKind::ended && ending->line.position > line.position + max_aftermath);
    };
    return any(std::array{LineKind::died, LineKind::crashed, LineKind::ended}, speaks_against) ||
           shows(evidence, LineKind::own_bug) ||
           (shows(evidence, LineKind::died) && failed_in_own_words(evidence));
}

// The first hint for `code`, where a line suggests `rival`.
std::optional<std::size_t> hint_for(const LogEvidence& evidence, Code code, Code rival) {
    for (const std::size_t index : seen_of(evidence, Weight::hint)) {
        const Signature& hint = signatures()[index];
        if (hint.code == code && (hint.also.empty() || hint.fits(rival))) return index;
    }
    return std::nullopt;
}

// Before 2.21 NCCL takes GID 0, which on RoCE no router passes on.
void suspect_first_gid(const LogEvidence& evidence, LikelyCause& cause) {
    const auto version = first_of(evidence, LineKind::takes_first_gid);
    if (!version || !shows(evidence, LineKind::uses_roce) ||
        hint_for(evidence, Code::env_bad_gid, cause.code) ||
        hint_for(evidence, Code::mixed_link_layers, cause.code)) {
        return;
    }
    cause.others = {std::exchange(cause.code, Code::env_bad_gid)};
    cause.hint = version->line;
    cause.meaning = {
        "",
        "RDMA traffic got no answer, and this NCCL takes GID index 0, which is not routed on RoCE",
        "",
        "set NCCL_IB_GID_INDEX to the RoCE v2 entry that has the port's address, often 3, or use "
        "NCCL 2.21 or later"};
}

LikelyCause cause_from(const LogEvidence& evidence, std::size_t index) {
    const Signature& signature = signatures()[index];
    LikelyCause cause{signature.code, signature.also, *evidence.signatures[index]};
    cause.is_our_own = signature.is_our_own();
    cause.meaning = signature.meaning;
    std::vector<Code>& others = cause.others;
    if (others.empty()) return cause;
    std::stable_partition(others.begin(), others.end(), [&](Code code) {
        return hint_for(evidence, code, signature.code).has_value();
    });
    auto hint = hint_for(evidence, signature.code, signature.code);
    // Most jobs on RoCE force a GID index, so a peer's silence is no reason to blame that first.
    if (signature.code == Code::link_unreachable && signature.weight == Weight::silence) {
        suspect_first_gid(evidence, cause);
    } else if (!hint) {
        hint = hint_for(evidence, others[0], signature.code);
        if (hint) std::swap(cause.code, others[0]);
    }
    if (hint) {
        cause.hint = evidence.signatures[*hint];
        if (cause.code != signature.code || cause.meaning.is_undecided) {
            cause.meaning = signatures()[*hint].meaning;
        }
    }
    if (!cause.meaning.is_undecided) {
        others.resize(std::min<std::size_t>(others.size(), 2));
    } else if (const SignatureList unknown = seen_of(evidence, Weight::unknown); !unknown.empty()) {
        cause.hint = evidence.signatures[unknown[0]];
    }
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
    auto* known = find_where(causes, [&](auto& cause) { return fits(signature, cause.code); });
    if (known == nullptr) {
        known = &causes.emplace_back(cause_from(evidence, signature));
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
    for (const Weight weight : {Weight::complaint, Weight::unknown}) {
        for (const std::size_t signature : seen_of(evidence, weight)) {
            if (!ended_otherwise(evidence, signature)) failures.push_back(signature);
        }
    }
    std::stable_partition(failures.begin(), failures.end(), [](std::size_t signature) {
        return signatures()[signature].code != Code::rdma_error;
    });
    return failures;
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
    SignatureList errors = seen_of(evidence, Weight::error);
    std::stable_partition(errors.begin(), errors.end(), [](std::size_t error) {
        return !signatures()[error].meaning.is_undecided;
    });
    for (const std::size_t error : errors) add(error);
    // So is a fallback or a warning that explains a failure, and any warning unless the job failed
    // for its own reasons.
    for (const std::size_t warning : seen_of(evidence, Weight::warning)) {
        if (signatures()[warning].is_our_own() && fits_first_failure(warning)) add(warning);
    }
    if (fallback && fits_first_failure(*fallback)) add(*fallback);
    for (const std::size_t warning : seen_of(evidence, Weight::warning)) {
        if (fits_first_failure(warning) || warning_matters(evidence, warning)) add(warning);
    }
    if (const auto odd = networks_that_differ(evidence); odd && !failed_by_itself(evidence)) {
        causes.push_back(*odd);
    }
    // Of the failures only the first counts, with those that repeat it.
    const bool is_explained = !causes.empty();
    for (const std::size_t failure : failures) {
        const Code first = signatures()[failures[0]].code;
        if (fits(failure, first) && !(is_explained && first == Code::rdma_error)) add(failure);
    }
    if (!fallback) return causes;

    // A fallback alone is the last resort.
    if (causes.empty() && fallback_matters(evidence, *fallback)) add(*fallback);
    if (causes.empty() || !fits(*fallback, causes[0].code) || causes[0].is_our_own) return causes;
    // libibverbs gives the reason for a fallback, and NCCL the host.
    for (const std::size_t signature : seen_of(evidence, Weight::fallback)) {
        if (fits(signature, causes[0].code)) add_reporters(evidence, signature, causes[0]);
    }
    return causes;
}

std::vector<Remark> remarks_of(const LogEvidence& evidence) {
    std::vector<Remark> remarks;
    if (const auto requeue = first_of(evidence, LineKind::requeued)) remarks.push_back(*requeue);
    if (const auto kind = ending_of(evidence)) remarks.push_back(first_of(evidence, *kind).value());
    const auto remark_on = [&](Weight weight, const char* meaning) {
        const SignatureList seen = seen_of(evidence, weight);
        if (!seen.empty()) remarks.push_back({meaning, *evidence.signatures[seen[0]]});
    };
    remark_on(Weight::silence, "that a peer stopped answering, as it does when its rank has ended");
    for (const Weight weight : {Weight::complaint, Weight::unknown}) {
        remark_on(weight, "an error about RDMA, but the job seems to have ended of something else");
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

std::optional<Remark> first_of(const LogEvidence& evidence, LineKind kind) {
    std::optional<Remark> first;
    for (std::size_t i = 0; i < markers().size(); ++i) {
        const auto& line = evidence.markers[i];
        if (markers()[i].kind != kind || !line || (first && first->line < *line)) continue;
        first = {std::string(markers()[i].meaning), *line};
    }
    return first;
}

Diagnosis diagnose(const LogEvidence& evidence) {
    Diagnosis diagnosis{likely_causes(evidence), {}, evidence.too_many_hosts};
    // A node tells of an outage only when the step has ended.
    sort_by(diagnosis.causes, [](const LikelyCause& cause) {
        return std::pair<bool, LogPlace>(cause.code != Code::link_interrupted, cause.line);
    });
    for (LikelyCause& cause : diagnosis.causes) implicate(evidence, cause);
    if (!diagnosis.causes.empty()) return diagnosis;
    diagnosis.remarks = remarks_of(evidence);
    diagnosis.leaves_doubt =
        !seen_of(evidence, Weight::complaint).empty() ||
        !seen_of(evidence, Weight::unknown).empty() ||
        any(seen_of(evidence, Weight::silence),
            [](std::size_t signature) { return fits(signature, Code::rdma_error); }) ||
        (shows(evidence, LineKind::ambiguous) && !failed_by_itself(evidence));
    return diagnosis;
}

}  // namespace ibp::explain
