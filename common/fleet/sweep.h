#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "fleet/host_set.h"

namespace ibp {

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
    std::optional<Fleet> carried_over_;
    std::set<std::string> their_labels_;
    std::size_t names_left_ = 1'000'000;  // so that their host lists cannot fill the memory
    std::map<std::string, std::string> last_lines_;  // by label, which may be no host's
    std::map<std::string, std::string> complaints_;  // the launcher's, by host
    std::size_t complained_of_ = 0;
    std::map<std::string, bool> task_reported_;  // in this file
    bool file_has_content_ = false;
    Strings silent_tasks_;
    Strings empty_files_;
    std::size_t skipped_lines_ = 0;
    LaunchCounter launches_;
    // Labels and hosts whose log came back; one is empty if a line had neither.
    std::set<std::string> logging_;
};

}  // namespace ibp
