#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "judge/judge.h"

namespace ibp {

// What the reports of many nodes add up to. Of each it keeps only the node's name and verdict.
struct Fleet {
    // A finding in a report's words, since its code may be one of a later release.
    struct Item {
        Severity severity;
        std::string code;
        std::string subject;  // "mlx5_0:1,mlx5_1:1"
        std::string message;
        std::string remedy;
    };
    // From a message and its subject to the nodes that gave them.
    using Group = std::map<std::pair<std::string, std::string>, Strings>;

    // Once for each node, with the findings that it is to blame for. Unless it passes, it is
    // excluded. Names and findings must be printable.
    void add_node(const std::string& node, const Findings& found);
    // A finding that blames none of its nodes: it decides the fleet's verdict and not theirs.
    void add_between(const Strings& nodes, const Finding& finding);

    // Takes any text that was meant to be a report.
    void add(const std::string& text, const std::string& label);
    void expect(const Strings& nodes);

    Verdict verdict() const;

    std::unordered_map<std::string, Verdict> verdicts;
    // By severity, code and remedy.
    std::map<std::tuple<Severity, std::string, std::string>, Group> findings;
    std::vector<std::pair<Item, Strings>> between;
    // From what is compared, such as "rate_gbps", to its values, to the nodes that have them.
    std::map<std::string, std::map<std::string, Strings>> traits;
    // From what is wrong with a report, such as "cut_short", to the nodes that sent one.
    std::map<std::string, Strings> doubts;
    Strings missing;
    std::size_t nameless = 0;  // reports too damaged to say whose they are
    std::size_t skipped_lines = 0;
};

std::string fleet_as_text(const Fleet& fleet, bool colour);
std::string fleet_as_json(const Fleet& fleet);

}  // namespace ibp
