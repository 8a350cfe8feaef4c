#pragma once

#include "explain/diagnosis.h"
#include "explain/lines.h"
#include "text/json_nesting.h"

namespace ibp::explain {

// What ib-preflight itself wrote into a log: refusals, warnings, syslog lines, and the reports of
// `check`, `health`, `fabric` and `summary`. Only findings that can explain a failure are given.

// This gives only their codes, severities and nodes. `at` is where the line's marker starts. `node`
// is that of the last headline, since a node's report names it only there.
Findings findings_in_text(std::string_view line, std::size_t at, std::string& node);

// A report may be indented, or be one line that the line cutter or srun has cut into parts.
class JsonReports {
public:
    struct LinePart {
        std::string_view text;
        LogPlace place;
        std::size_t repeated;  // bytes at its start that were seen before
    };

    bool has_open_report() const { return !open_.empty(); }
    bool has_report_at(std::uint64_t position) const {
        return any(open_, [&](const OpenReport& open) { return open.last_position == position; });
    }
    // True if the line holds our findings, whose words are then no library's. When a report ends,
    // its findings are added to `found`, each with the line that has its code.
    bool take(const LinePart& line, std::vector<std::pair<Finding, Quote>>& found);

private:
    struct OpenReport {
        std::string prefix;      // the launcher's label or the time, before each of its lines
        std::size_t column = 0;  // of its first key
        std::string text = "{";
        JsonNesting nesting = {1};
        std::uint64_t last_position = 0;
        bool was_cut_by_srun = false;
        bool has_findings = false;
        std::map<Code, Quote> quotes = {};

        std::optional<std::size_t> continues_at(const LinePart& line) const;
        std::size_t extend(const LinePart& line, std::size_t at);
        void add_findings(const LinePart& line,
                          std::vector<std::pair<Finding, Quote>>& found) const;
    };

    // Tells where its first key is, or npos.
    std::size_t open_report(std::string_view line, std::size_t from);

    std::vector<OpenReport> open_;
    std::uint64_t line_with_findings_ = 0;
};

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
        std::uint64_t position;
        std::string host;
    };

    LineCutter new_cutter();
    LineCutter new_json_cutter();
    void take_file_line(std::string_view line, std::uint64_t number, std::size_t repeated);
    void take_line(std::string_view line, std::size_t repeated);
    // Also notes the hints.
    const PatternMatch* best_fragment(const std::vector<PatternMatch>& matches);
    void forget_requeued_run();
    // True if the line holds findings of our own.
    bool take_json(std::size_t repeated);
    bool take_text(const std::vector<PatternMatch>& matches);
    void take_signature(std::size_t signature, std::size_t at, std::string_view host);
    void forget_endings();
    void take_fragment(const PatternMatch& match);
    void take_marker(const PatternMatch& match);
    void take_own(const Finding& finding, const Quote& quote);
    void take_peer();
    void quote_once(std::optional<Quote>& quote, std::size_t at) const;
    LoggedHost* host_named(std::string_view name);

    PatternSet& patterns_ = all_patterns();
    LineCutter cutter_ = new_cutter();
    LineCutter json_cutter_ = new_json_cutter();
    std::optional<JsonStrings> json_strings_;  // while the line is one of JSON
    std::string node_of_report_;
    JsonReports json_reports_;
    LogEvidence evidence_;

    LogPlace place_;
    std::string_view line_;
    bool library_failed_ = false;    // earlier in this file
    std::uint64_t last_ending_ = 0;  // the last line before that with a rank's end
    std::uint64_t last_unknown_ = 0;
    bool was_requeued_ = false;    // and no line of the next run has come yet
    bool earlier_output_ = false;  // in another file
    std::optional<OpenMessage> message_;
};

}  // namespace ibp::explain
