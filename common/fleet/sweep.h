#pragma once

#include <map>
#include <set>

#include "fleet/fleet.h"
#include "text/json_nesting.h"

namespace ibp {

// A JSON report, as far as a summary needs it.
struct ParsedReport {
    // Each with the nodes that have it. A name is empty if the report is too damaged to say.
    std::vector<std::pair<NodeResult, Strings>> results;

    // Only those of `fabric` and `summary` have these.
    std::optional<Verdict> verdict_of_all = {};
    std::vector<std::pair<Finding, Strings>> between = {};
    Strings missing = {};
};

// Takes any text that was meant to be a report. Nothing if it is some other JSON. The names in its
// host lists come out of `names_left`, and past that it throws std::length_error.
std::optional<ParsedReport> parse_report(const std::string& text, std::size_t& names_left);

class HostSet;

// What came back from running the command on many nodes. Only when all of it is in can one tell
// what each node is called, and which labels and files stand for nodes that sent no report.
class Sweep {
public:
    void add_report(const std::string& text, const std::string& label);
    // False, with nothing added, unless it is a launch's line in a log, or journalctl's own.
    bool add_log_line(std::string_view line, const std::string& label);
    void add_stray_line(std::string_view line, const std::string& label);
    // The path is empty if no file was named.
    void end_of_file(const std::string& path);

    Fleet fleet(const Strings& expected) const;

private:
    struct ReceivedReport {
        std::string label;  // empty if it is a task's number
        std::string node;   // as the report has it
        const NodeResult* result;
        // For each finding. They are kept apart, since they would make each node's result unique.
        std::vector<std::vector<Card>> cards;
    };

    void add_complaint(std::string_view line);
    void add_reports_to(Fleet& fleet, const Strings& expected) const;
    Fleet fleet_of_logs(const Strings& expected) const;
    HostSet all_labels() const;
    std::set<std::string> gateways() const;
    std::map<std::string, std::string> hosts_with_errors(const std::set<std::string>& shapes) const;

    std::vector<ReceivedReport> reports_;
    std::set<NodeResult> results_;  // most nodes are alike
    // From the reports of several nodes: their verdict, missing nodes and findings between nodes.
    Fleet carried_over_;
    std::set<std::string> their_labels_;  // empty if there was no such report
    std::size_t names_left_ = 1'000'000;  // so that their host lists cannot fill the memory
    std::map<std::string, std::string> last_lines_;  // by label, which may be no host's
    std::map<std::string, std::string> complaints_;  // the launcher's, by host
    std::size_t complained_of_ = 0;
    std::map<std::string, bool> task_reported_;  // in this file
    bool file_has_content_ = false;
    Strings silent_tasks_;
    Strings empty_files_;
    std::size_t skipped_lines_ = 0;
    Launches launches_;
    // Labels and hosts whose log came back; one is empty if a line had neither.
    std::set<std::string> logging_;
};

// Finds the JSON objects in what srun -l, clush or pdsh printed, in three steps:
//
//  1. `feed` cuts the bytes into lines.
//  2. `take_line` takes off a line's label, such as "n17: ", and passes on a system log's line.
//  3. `take_text` adds the rest to the object that is open under that label, since srun cuts long
//     lines into pieces and mixes those of different tasks.
//
// The sweep gets each object, whole or cut short, and each line that is part of none.
class ReportAssembler {
public:
    explicit ReportAssembler(Sweep& sweep) : sweep_(sweep) {}

    // Any bytes, in pieces of any size. Throws std::length_error past the limits.
    void feed(std::string_view bytes);
    void end_of_file();

private:
    struct OpenObject {
        std::string text;
        JsonNesting nesting;
        // Of its first brace, if it comes in many short lines, as `jq .` writes it.
        std::optional<std::size_t> indent;
    };

    void take_line(std::string_view line, bool whole);
    void close_if_another_starts(const std::string& label, std::string_view line);
    void take_text(const std::string& label, std::string_view text);
    // Tells how much of the piece belongs to the object that is open under this label.
    std::size_t extend_object(const std::string& label, std::string_view piece);
    void close_object(const std::string& label);

    Sweep& sweep_;
    std::string line_;
    std::optional<std::string> long_line_label_;  // if the start of the line has been taken
    std::map<std::string, OpenObject> open_;      // by label
    std::size_t open_bytes_ = 0;
};

}  // namespace ibp
