#pragma once

// What ib-preflight itself wrote into a log: refusals, warnings, syslog lines, and the reports of
// `check`, `health`, `fabric` and `summary`. Only findings that can explain a failure are given.

#include "explain/evidence.h"
#include "model/finding.h"
#include "text/json_nesting.h"

namespace ibp::explain {

class TextReports {
public:
    // Only their codes, severities and nodes. `at` is where the line's marker starts.
    Findings findings_in(std::string_view line, std::size_t at);

private:
    std::string node_;  // of the last headline, since a node's report names it only there
};

// A report may be indented, or be one line that the line cutter or srun has cut into parts.
class JsonReports {
public:
    struct LinePart {
        std::string_view text;
        std::size_t file;
        std::uint64_t number;
        std::size_t repeated;  // bytes at its start that were seen before
    };

    bool has_open_report() const { return !open_.empty(); }
    // True if the line holds our findings, whose words are then no library's. When a report ends,
    // its findings are added to `found`, each with the line that has its code.
    bool take(const LinePart& line, std::vector<std::pair<Finding, Quote>>& found);

private:
    struct OpenReport {
        std::string prefix;      // the launcher's label or the time, before each of its lines
        std::size_t column = 0;  // of its first key
        std::string text = "{";
        JsonNesting nesting = {1};
        std::uint64_t last_number = 0;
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

}  // namespace ibp::explain
