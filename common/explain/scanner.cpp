#include "explain/scanner.h"

#include <utility>

#include "explain/names.h"
#include "settings/hostlist.h"

namespace ibp::explain {
namespace {

constexpr std::size_t longest_quote = 400;
constexpr std::uint64_t longest_message = 60;   // lines
constexpr std::uint64_t longest_ending = 1000;  // lines from a rank's end to its peers' errors

bool is_ending(Mark mark) { return mark == Mark::crashed || mark == Mark::ended; }

const Sign& sign_of(const Match& match) { return signs()[match.pattern - marks().size()]; }

// An error beats what says less, and otherwise the fragment that matches more of the line wins.
bool says_more(const Match& a, const Match& b) {
    return std::pair(sign_of(a).weight == Weight::error, a.strength) >
           std::pair(sign_of(b).weight == Weight::error, b.strength);
}

}  // namespace

LineCutter Scanner::new_cutter() {
    return LineCutter(
        [this](std::string_view line, std::uint64_t number) { take_line(line, number); });
}

void Scanner::end_of_file() {
    cutter_.finish();
    cutter_ = new_cutter();
    own_reports_ = {};
    library_failed_ = false;
    message_.reset();
    ++file_;
}

void Scanner::take_line(std::string_view line, std::uint64_t number) {
    const std::vector<Match>& matches = patterns_.find(line);
    if (matches.empty()) return;
    line_ = line;
    number_ = number;
    const std::vector<MarkEntry>& entries = marks();
    const auto marked = [&](Mark mark) {
        return any(matches, [&](const Match& match) {
            return match.pattern < entries.size() && entries[match.pattern].mark == mark;
        });
    };
    if (marked(Mark::harmless)) return;

    const Match* best = nullptr;
    for (const Match& match : matches) {
        if (match.pattern < entries.size()) continue;
        if (sign_of(match).weight == Weight::hint) {
            quote_once(evidence_.signs[match.pattern - entries.size()], match.start);
        } else if (best == nullptr || says_more(match, *best)) {
            best = &match;
        }
    }
    for (const Match& match : matches) {
        if (match.pattern >= entries.size()) continue;
        const Mark mark = entries[match.pattern].mark;
        if (mark != Mark::our_text && mark != Mark::our_json) continue;
        const auto findings = mark == Mark::our_text ? own_reports_.from_text(line, match.start)
                                                     : OwnReports::from_json(line);
        // Our messages have words that the fragments have too.
        if (!findings.empty()) return take_own(findings, match.start);
    }
    if (best != nullptr) take_fragment(*best);
    for (const Match& match : matches) {
        if (match.pattern >= entries.size()) continue;
        const Mark mark = entries[match.pattern].mark;
        const bool is_explained = (mark == Mark::crashed && marked(Mark::relayed)) ||
                                  (mark == Mark::failed && best != nullptr);
        if (!is_explained) take_mark(match);
    }
}

void Scanner::take_sign(std::size_t sign, std::size_t at, std::string_view host) {
    quote_once(evidence_.signs[sign], at);
    if (Host* known = host_named(host)) known->said[sign] = true;
    const Weight weight = signs()[sign].weight;
    if (weight != Weight::warning && weight != Weight::fallback) take_failure();
}

// A job that went on for long after an exception or a closed socket did not end of it.
void Scanner::take_failure() {
    if (std::exchange(library_failed_, true) || number_ - last_ending_ <= longest_ending) return;
    for (std::size_t i = 0; i < marks().size(); ++i) {
        std::optional<Quote>& quote = evidence_.marks[i];
        if (is_ending(marks()[i].mark) && quote && quote->file == file_) quote.reset();
    }
}

void Scanner::take_fragment(const Match& match) {
    const std::size_t sign = match.pattern - marks().size();
    const std::string_view host = speaker_of(line_, match.start);
    take_sign(sign, match.start, host);
    if (!message_) message_.emplace();
    message_->sign = sign;
    message_->number = number_;
    message_->host = host;
    take_peer(host);
}

void Scanner::take_mark(const Match& match) {
    const Mark mark = marks()[match.pattern].mark;
    if (is_ending(mark)) {
        if (library_failed_) return;
        last_ending_ = number_;
    }
    quote_once(evidence_.marks[match.pattern], match.start);

    if (mark == Mark::uses_rdma) {
        if (Host* host = host_named(speaker_of(line_, match.start))) host->uses_rdma = true;
    } else if (mark == Mark::own_address) {
        const std::string_view address = interface_address(line_.substr(match.end));
        const std::string_view host = speaker_of(line_, match.start);
        if (!address.empty() && !host.empty() && host_named(host) != nullptr &&
            evidence_.host_by_address.size() < Evidence::max_names) {
            evidence_.host_by_address.emplace(address, host);
        }
    } else if (mark == Mark::end_of_message) {
        message_.reset();
    } else if (message_ && number_ - message_->number < longest_message) {
        take_field(match);
    }
}

void Scanner::take_field(const Match& match) {
    const Mark mark = marks()[match.pattern].mark;
    if (mark == Mark::peer_field) {
        take_peer(message_->host);
    } else if (mark == Mark::host_field && message_->host.empty() &&
               line_.find("Peer host") == std::string_view::npos) {
        message_->host = host_at_start(line_.substr(match.end));
        take_sign(message_->sign, match.start, message_->host);
    }
}

void Scanner::take_peer(std::string_view host) {
    if (signs()[message_->sign].code != Code::link_unreachable ||
        evidence_.silent_peers >= Evidence::max_names) {
        return;
    }
    std::string peer = peer_of(line_);
    Host* known = peer.empty() ? nullptr : host_named(host);
    if (known != nullptr && known->silent_peers.insert(std::move(peer)).second) {
        ++evidence_.silent_peers;
    }
}

void Scanner::take_own(const std::vector<OwnFinding>& findings, std::size_t at) {
    for (const OwnFinding& finding : findings) {
        const std::size_t sign = sign_of_our_own(finding.code, finding.weight);
        const auto list = HostList::parse(finding.nodes);
        const auto names = list ? list->expand(Evidence::max_names) : std::nullopt;
        if (list && !names) evidence_.too_many_hosts = true;
        for (const std::string& name : names.value_or(Strings{""})) {
            take_sign(sign, at, host_at_start(name));
        }
    }
}

void Scanner::quote_once(std::optional<Quote>& quote, std::size_t at) const {
    if (quote) return;
    const std::size_t start = line_.size() > longest_quote && at > 150 ? at - 150 : 0;
    quote = {file_, number_,
             (start > 0 ? "..." : "") + printable(trim(line_.substr(start, longest_quote))) +
                 (line_.size() - start > longest_quote ? "..." : "")};
}

Host* Scanner::host_named(std::string_view name) {
    const auto found = evidence_.hosts.find(std::string(name));
    if (found != evidence_.hosts.end()) return &found->second;
    if (evidence_.hosts.size() < Evidence::max_names) return &evidence_.hosts[std::string(name)];
    evidence_.too_many_hosts = true;
    return nullptr;
}

}  // namespace ibp::explain
