#include "explain/scanner.h"

#include <utility>

#include "settings/hostlist.h"

namespace ibp::explain {
namespace {

constexpr std::uint64_t max_message = 60;   // lines
constexpr std::uint64_t max_ending = 1000;  // lines from a rank's end to its peers' errors

bool is_ending(LineKind kind) { return kind == LineKind::crashed || kind == LineKind::ended; }

const Signature& signature_of(const PatternMatch& match) {
    return signatures()[match.pattern - markers().size()];
}

// An error beats what says less, and otherwise the fragment that matches more of the line wins.
bool says_more(const PatternMatch& a, const PatternMatch& b) {
    return std::pair(signature_of(a).weight == Weight::error, a.strength) >
           std::pair(signature_of(b).weight == Weight::error, b.strength);
}

}  // namespace

LineCutter Scanner::new_cutter() {
    return LineCutter([this](std::string_view line, std::uint64_t number, std::size_t repeated) {
        take_line(line, number, repeated);
    });
}

void Scanner::end_of_file() {
    cutter_.finish();
    cutter_ = new_cutter();
    text_reports_ = {};
    json_reports_ = {};
    library_failed_ = false;
    message_.reset();
    ++file_;
}

void Scanner::take_line(std::string_view line, std::uint64_t number, std::size_t repeated) {
    const std::vector<PatternMatch>& matches = patterns_.find(line);
    if (matches.empty() && !json_reports_.has_open_report()) return;
    line_ = line;
    number_ = number;
    const std::vector<Marker>& entries = markers();
    const auto is_of_kind = [&](LineKind kind) {
        return any(matches, [&](const PatternMatch& match) {
            return match.pattern < entries.size() && entries[match.pattern].kind == kind;
        });
    };
    const bool is_our_json =
        (json_reports_.has_open_report() || is_of_kind(LineKind::our_json) || repeated > 0) &&
        take_json(repeated);
    if (is_of_kind(LineKind::harmless)) return;

    const PatternMatch* best = nullptr;
    for (const PatternMatch& match : matches) {
        if (match.pattern < entries.size()) continue;
        if (signature_of(match).weight == Weight::hint) {
            quote_once(evidence_.signatures[match.pattern - entries.size()], match.start);
        } else if (best == nullptr || says_more(match, *best)) {
            best = &match;
        }
    }
    // Our messages have words that the fragments have too.
    if (is_our_json || take_text(matches)) return;
    if (best != nullptr) take_fragment(*best);
    for (const PatternMatch& match : matches) {
        if (match.pattern >= entries.size()) continue;
        const LineKind kind = entries[match.pattern].kind;
        const bool is_explained = (kind == LineKind::crashed && is_of_kind(LineKind::relayed)) ||
                                  (kind == LineKind::failed && best != nullptr);
        if (!is_explained) take_marker(match);
    }
}

void Scanner::take_signature(std::size_t signature, std::size_t at, std::string_view host) {
    quote_once(evidence_.signatures[signature], at);
    if (LoggedHost* known = host_named(host)) known->said[signature] = true;
    const Weight weight = signatures()[signature].weight;
    if (weight != Weight::warning && weight != Weight::fallback) take_failure();
}

// A job that went on for long after an exception or a closed socket did not end of it.
void Scanner::take_failure() {
    if (std::exchange(library_failed_, true) || number_ - last_ending_ <= max_ending) return;
    for (std::size_t i = 0; i < markers().size(); ++i) {
        std::optional<Quote>& quote = evidence_.markers[i];
        if (is_ending(markers()[i].kind) && quote && quote->file == file_) quote.reset();
    }
}

void Scanner::take_fragment(const PatternMatch& match) {
    const std::size_t signature = match.pattern - markers().size();
    const std::string_view host = speaker_of(line_, match.start);
    take_signature(signature, match.start, host);
    if (!message_) message_.emplace();
    message_->signature = signature;
    message_->number = number_;
    message_->host = host;
    take_peer(host);
}

void Scanner::take_marker(const PatternMatch& match) {
    const LineKind kind = markers()[match.pattern].kind;
    if (is_ending(kind)) {
        if (library_failed_) return;
        last_ending_ = number_;
    }
    quote_once(evidence_.markers[match.pattern], match.start);

    if (kind == LineKind::uses_rdma) {
        if (LoggedHost* host = host_named(speaker_of(line_, match.start))) host->uses_rdma = true;
    } else if (kind == LineKind::own_address) {
        const std::string_view address = interface_address(line_.substr(match.end));
        const std::string_view host = speaker_of(line_, match.start);
        if (!address.empty() && !host.empty() && host_named(host) != nullptr &&
            evidence_.host_by_address.size() < LogEvidence::max_names) {
            evidence_.host_by_address.emplace(address, host);
        }
    } else if (kind == LineKind::end_of_message) {
        message_.reset();
    } else if (message_ && number_ - message_->number < max_message) {
        take_field(match);
    }
}

void Scanner::take_field(const PatternMatch& match) {
    const LineKind kind = markers()[match.pattern].kind;
    if (kind == LineKind::peer_field) {
        take_peer(message_->host);
    } else if (kind == LineKind::host_field && message_->host.empty() &&
               line_.find("Peer host") == std::string_view::npos) {
        message_->host = host_at_start(line_.substr(match.end));
        take_signature(message_->signature, match.start, message_->host);
    }
}

void Scanner::take_peer(std::string_view host) {
    if (signatures()[message_->signature].code != Code::link_unreachable ||
        evidence_.silent_peers >= LogEvidence::max_names) {
        return;
    }
    std::string peer = peer_of(line_);
    LoggedHost* known = peer.empty() ? nullptr : host_named(host);
    if (known != nullptr && known->silent_peers.insert(std::move(peer)).second) {
        ++evidence_.silent_peers;
    }
}

bool Scanner::take_json(std::size_t repeated) {
    std::vector<std::pair<Finding, Quote>> found;
    const bool is_ours = json_reports_.take({line_, file_, number_, repeated}, found);
    for (const auto& [finding, quote] : found) take_own(finding, quote);
    return is_ours;
}

bool Scanner::take_text(const std::vector<PatternMatch>& matches) {
    for (const PatternMatch& match : matches) {
        if (match.pattern >= markers().size() ||
            markers()[match.pattern].kind != LineKind::our_text) {
            continue;
        }
        const Findings findings = text_reports_.findings_in(line_, match.start);
        for (const Finding& finding : findings) {
            take_own(finding, quote_of(file_, number_, line_, match.start));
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
    if (!quote) quote = quote_of(file_, number_, line_, at);
}

LoggedHost* Scanner::host_named(std::string_view name) {
    const auto found = evidence_.hosts.find(std::string(name));
    if (found != evidence_.hosts.end()) return &found->second;
    if (evidence_.hosts.size() < LogEvidence::max_names) return &evidence_.hosts[std::string(name)];
    evidence_.too_many_hosts = true;
    return nullptr;
}

}  // namespace ibp::explain
