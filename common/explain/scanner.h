#pragma once

#include "explain/evidence.h"
#include "explain/lines.h"
#include "explain/own_reports.h"
#include "explain/patterns.h"

namespace ibp::explain {

// Reads the files of one job, once, into evidence.
class Scanner {
public:
    Scanner() = default;
    Scanner(const Scanner&) = delete;
    Scanner& operator=(const Scanner&) = delete;

    void feed(std::string_view bytes) { cutter_.feed(bytes); }
    void end_of_file();

    const LogEvidence& evidence() const { return evidence_; }

private:
    // Open MPI and UCX name the host or the peer some lines below the error.
    struct OpenMessage {
        std::size_t signature;
        std::uint64_t number;
        std::string host;
    };

    LineCutter new_cutter();
    void take_line(std::string_view line, std::uint64_t number, std::size_t repeated);
    // True if the line holds findings of our own.
    bool take_json(std::size_t repeated);
    bool take_text(const std::vector<PatternMatch>& matches);
    void take_signature(std::size_t signature, std::size_t at, std::string_view host);
    void take_failure();
    void take_fragment(const PatternMatch& match);
    void take_marker(const PatternMatch& match);
    void take_field(const PatternMatch& match);
    void take_own(const Finding& finding, const Quote& quote);
    void take_peer(std::string_view host);
    void quote_once(std::optional<Quote>& quote, std::size_t at) const;
    LoggedHost* host_named(std::string_view name);

    PatternSet& patterns_ = all_patterns();
    LineCutter cutter_ = new_cutter();
    TextReports text_reports_;
    JsonReports json_reports_;
    LogEvidence evidence_;

    std::size_t file_ = 0;
    std::uint64_t number_ = 0;
    std::string_view line_;
    bool library_failed_ = false;    // earlier in this file
    std::uint64_t last_ending_ = 0;  // the last line before that with a rank's end
    std::optional<OpenMessage> message_;
};

}  // namespace ibp::explain
