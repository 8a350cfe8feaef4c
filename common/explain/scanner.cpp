#include "explain/scanner.h"

#include <utility>

#include "settings/hostlist.h"

namespace ibp::explain {
namespace {

constexpr std::uint64_t max_message = 60;  // lines

bool is_ending(LineKind kind) {
    return kind == LineKind::crashed || kind == LineKind::ended || kind == LineKind::own_bug;
}

bool marks(const PatternMatch& match, LineKind kind) {
    return match.pattern < markers().size() && markers()[match.pattern].kind == kind;
}

const Signature& signature_of(const PatternMatch& match) {
    return signatures()[match.pattern - markers().size()];
}

// A fault that is named beats one that is not, and an error with one meaning beats all others.
int rank_of(const PatternMatch& match) {
    const Signature& signature = signature_of(match);
    if (signature.code == Code::rdma_error) return signature.weight == Weight::unknown ? 0 : 1;
    if (signature.weight != Weight::error) return 2;
    return signature.also.empty() ? 4 : 3;
}

// Of two of the same rank, the fragment that matches more of the line wins.
bool says_more(const PatternMatch& a, const PatternMatch& b) {
    return std::pair(rank_of(a), a.strength) > std::pair(rank_of(b), b.strength);
}

// Not ours, and not the scheduler's as it ends a run.
bool is_jobs_output(std::string_view line) {
    return !trim(line).empty() && !starts_with(line, "  ") &&
           !any(std::array{"ib-preflight", "srun: ", "slurmstepd", " CANCELLED AT "},
                [&](const char* word) { return holds(line, word); });
}

}  // namespace

LineCutter Scanner::new_cutter() {
    return LineCutter([this](std::string_view line, std::uint64_t number, std::size_t repeated) {
        take_file_line(line, number, repeated);
    });
}

LineCutter Scanner::new_json_cutter() {
    return LineCutter([this, last = std::uint64_t{0}](std::string_view line, std::uint64_t number,
                                                      std::size_t repeated) mutable {
        // A key or a time is no line of the log.
        if (line.find_first_of(" {}[]") == std::string_view::npos) return;
        if (last != 0) place_.position += number - last;
        last = number;
        take_line(line, repeated);
    });
}

void Scanner::end_of_file() {
    cutter_.finish();
    json_cutter_.finish();
    // A run that was refused wrote to no other file.
    if (was_requeued_ && earlier_output_) forget_requeued_run();
    earlier_output_ = earlier_output_ || place_.position > 0;
    cutter_ = new_cutter();
    json_strings_.reset();
    node_of_report_.clear();
    json_reports_ = {};
    library_failed_ = false;
    message_.reset();
    place_ = {place_.file + 1};
}

void Scanner::take_file_line(std::string_view line, std::uint64_t number, std::size_t repeated) {
    if (json_strings_ && repeated == 0) {
        json_cutter_.finish();
        json_cutter_ = new_json_cutter();
        json_strings_.reset();
    }
    place_.position += number - std::exchange(place_.number, number);
    if (!json_strings_) {
        if (repeated > 0 || !JsonStrings::has_escapes(line)) return take_line(line, repeated);
        line_ = line;
        if (take_json(0) || json_reports_.has_report_at(place_.position)) return;
        json_strings_.emplace();
    }
    json_cutter_.feed(json_strings_->text_of(line.substr(repeated)));
}

void Scanner::take_line(std::string_view line, std::size_t repeated) {
    if (was_requeued_ && is_jobs_output(line)) forget_requeued_run();
    const std::vector<PatternMatch>& matches = patterns_.find(line);
    if (matches.empty() && !json_reports_.has_open_report()) return;
    line_ = line;
    const auto is_marked = [&](LineKind kind) {
        return any(matches, [&](const PatternMatch& match) { return marks(match, kind); });
    };
    const bool is_our_json =
        (json_reports_.has_open_report() || is_marked(LineKind::our_json) || repeated > 0) &&
        take_json(repeated);
    if (is_marked(LineKind::harmless)) return;
    was_requeued_ = was_requeued_ || is_marked(LineKind::requeued);

    const PatternMatch* best = best_fragment(matches);
    // Our messages have words that the fragments have too.
    if (is_our_json || (is_marked(LineKind::our_text) && take_text(matches))) return;
    if (best != nullptr) take_fragment(*best);
    for (const PatternMatch& match : matches) {
        if (match.pattern >= markers().size()) continue;
        const LineKind kind = markers()[match.pattern].kind;
        const bool is_explained =
            (kind == LineKind::crashed && is_marked(LineKind::relayed)) ||
            ((kind == LineKind::failed || kind == LineKind::ambiguous) && best != nullptr);
        if (!is_explained) take_marker(match);
    }
}

const PatternMatch* Scanner::best_fragment(const std::vector<PatternMatch>& matches) {
    const std::size_t first = markers().size();
    const PatternMatch* best = nullptr;
    for (const PatternMatch& match : matches) {
        if (match.pattern < first) continue;
        if (signature_of(match).weight == Weight::hint) {
            quote_once(evidence_.signatures[match.pattern - first], match.start);
        } else if (best == nullptr || says_more(match, *best)) {
            best = &match;
        }
    }
    const bool is_unknown = best != nullptr && signature_of(*best).weight == Weight::unknown;
    return is_unknown && !is_rdma_failure(line_, best->start) ? nullptr : best;
}

// The run that was refused, and how it was ended, say nothing of the next.
void Scanner::forget_requeued_run() {
    was_requeued_ = library_failed_ = false;
    for (std::size_t i = 0; i < signatures().size(); ++i) {
        if (!signatures()[i].is_our_own() || !evidence_.signatures[i]) continue;
        evidence_.signatures[i].reset();
        for (auto& [name, host] : evidence_.hosts) host.said[i] = false;
    }
    forget_endings();
}

void Scanner::take_signature(std::size_t signature, std::size_t at, std::string_view host) {
    const Weight weight = signatures()[signature].weight;
    const std::uint64_t position = place_.position;
    if (weight == Weight::unknown &&
        position - std::exchange(last_unknown_, position) > max_aftermath) {
        evidence_.signatures[signature].reset();
    }
    quote_once(evidence_.signatures[signature], at);
    if (LoggedHost* known = host_named(host)) known->said[signature] = true;
    if (weight == Weight::warning || weight == Weight::fallback || library_failed_) return;
    library_failed_ = weight != Weight::complaint && weight != Weight::unknown;
    if (last_ending_ != 0 && position - last_ending_ > max_aftermath) forget_endings();
}

void Scanner::forget_endings() {
    last_ending_ = 0;
    for (std::size_t i = 0; i < markers().size(); ++i) {
        std::optional<Quote>& quote = evidence_.markers[i];
        if (is_ending(markers()[i].kind) && quote && quote->file == place_.file) quote.reset();
    }
}

void Scanner::take_fragment(const PatternMatch& match) {
    const std::size_t signature = match.pattern - markers().size();
    const std::string_view host = speaker_of(line_, match.start);
    take_signature(signature, match.start, host);
    // The prose of a message that we know has words of failure too.
    if (message_ && signature_of(match).weight == Weight::unknown) return;
    message_ = OpenMessage{signature, place_.position, std::string(host)};
    take_peer();
}

void Scanner::take_marker(const PatternMatch& match) {
    const LineKind kind = markers()[match.pattern].kind;
    if (is_ending(kind)) {
        if (library_failed_) return;
        last_ending_ = place_.position;
    }
    quote_once(evidence_.markers[match.pattern], match.start);

    const bool is_in_message = message_ && place_.position - message_->position < max_message;
    if (kind == LineKind::uses_rdma) {
        if (LoggedHost* host = host_named(speaker_of(line_, match.start))) host->uses_rdma = true;
    } else if (kind == LineKind::names_network) {
        // Another rank's line may run into this one.
        const std::string_view name = trim(line_.substr(match.end));
        LoggedHost* host = host_named(speaker_of(line_, match.start));
        if (host != nullptr && host->network.empty() && name != "Socket" && name.size() < 16 &&
            !contains(name, ':')) {
            host->network = name == "AWS Libfabric" ? "Libfabric" : name;
        }
    } else if (kind == LineKind::own_address) {
        const std::string_view address = interface_address(line_.substr(match.end));
        const std::string_view host = speaker_of(line_, match.start);
        if (!address.empty() && !host.empty() && host_named(host) != nullptr &&
            evidence_.host_by_address.size() < LogEvidence::max_names) {
            evidence_.host_by_address.emplace(address, host);
        }
    } else if (kind == LineKind::end_of_message) {
        message_.reset();
    } else if (kind == LineKind::peer_field && is_in_message) {
        take_peer();
    } else if (kind == LineKind::host_field && is_in_message && message_->host.empty() &&
               !holds(line_, "Peer host")) {
        message_->host = host_at_start(line_.substr(match.end));
        take_signature(message_->signature, match.start, message_->host);
    }
}

void Scanner::take_peer() {
    if (signatures()[message_->signature].code != Code::link_unreachable ||
        evidence_.silent_peers >= LogEvidence::max_names) {
        return;
    }
    if (const auto [ours, theirs] = adapters_of(line_);
        !theirs.empty() && evidence_.silent_adapters.size() < LogEvidence::max_names) {
        evidence_.silent_adapters.emplace(ours, theirs);
    }
    std::string peer = peer_of(line_);
    LoggedHost* known = peer.empty() ? nullptr : host_named(message_->host);
    if (known != nullptr && known->silent_peers.insert(std::move(peer)).second) {
        ++evidence_.silent_peers;
    }
}

bool Scanner::take_json(std::size_t repeated) {
    std::vector<std::pair<Finding, Quote>> found;
    const bool is_ours = json_reports_.take({line_, place_, repeated}, found);
    for (const auto& [finding, quote] : found) take_own(finding, quote);
    return is_ours;
}

bool Scanner::take_text(const std::vector<PatternMatch>& matches) {
    for (const PatternMatch& match : matches) {
        if (!marks(match, LineKind::our_text)) continue;
        const Findings findings = findings_in_text(line_, match.start, node_of_report_);
        for (const Finding& finding : findings) {
            take_own(finding, quote_of(place_, line_, match.start));
        }
        if (!findings.empty()) return true;
    }
    return false;
}

void Scanner::take_own(const Finding& finding, const Quote& quote) {
    const std::size_t signature = signature_of_our_own(
        finding.code, finding.severity == Severity::warning ? Weight::warning : Weight::error);
    if (!evidence_.signatures[signature]) evidence_.signatures[signature] = quote;
    const auto list = HostList::parse(finding.nodes);
    const auto names = list ? list->expand(LogEvidence::max_names) : std::nullopt;
    if (list && !names) evidence_.too_many_hosts = true;
    for (const std::string& name : names.value_or(Strings{""})) {
        take_signature(signature, 0, host_at_start(name));
    }
}

void Scanner::quote_once(std::optional<Quote>& quote, std::size_t at) const {
    if (!quote) quote = quote_of(place_, line_, at);
}

LoggedHost* Scanner::host_named(std::string_view name) {
    const auto found = evidence_.hosts.find(std::string(name));
    if (found != evidence_.hosts.end()) return &found->second;
    if (evidence_.hosts.size() < LogEvidence::max_names) return &evidence_.hosts[std::string(name)];
    evidence_.too_many_hosts = true;
    return nullptr;
}

}  // namespace ibp::explain
