#pragma once

#include <map>
#include <unordered_map>

#include "fleet/launches.h"

namespace ibp {

inline Verdict worse_of(Verdict a, Verdict b) {
    return a == Verdict::fail || b == Verdict::pass ? a : b;
}

// By all but their nodes. Those with the same code, cause and fix are neighbours.
bool operator<(const Finding& a, const Finding& b);

// From what is compared, such as "rate_gbps", to a node's value, if its report gives one.
using Traits = std::map<std::string, std::string>;

// What is known of one node, without its name.
struct NodeResult {
    Verdict verdict;
    std::string doubt = {};  // what is wrong with its report, if anything is
    Findings findings = {};
    Traits traits = {};
    std::string probe = {};  // its depth

    bool operator<(const NodeResult& other) const;
};

// What the reports and logs of many nodes add up to.
struct Fleet {
    // Once for each node, with the findings that it is to blame for. Unless it passes, it is
    // excluded. Names and findings must be printable.
    void add_node(const std::string& node, const Findings& found) {
        add_result(node, {verdict_of(found), "", found});
    }
    // A finding that blames none of its nodes: it decides the fleet's verdict and not theirs.
    void add_between(const Strings& nodes, Finding finding);
    void add_result(const std::string& node, const NodeResult& result);

    bool is_only_a_log() const { return launches && verdicts.empty() && between.empty(); }
    Verdict verdict() const { return worse_of(own_verdict(), earlier_verdict); }
    Verdict own_verdict() const;
    Strings nodes_with(Verdict verdict) const;
    Strings nodes_to_avoid() const;

    std::unordered_map<std::string, Verdict> verdicts;
    std::map<Finding, Strings> findings;  // each with the nodes that have it
    std::vector<std::pair<Finding, Strings>> between;
    // Of the reports of several nodes that were read. It may rest on what is not carried over, such
    // as a log.
    Verdict earlier_verdict = Verdict::pass;
    std::unordered_map<std::string, std::string> probes;  // the depth, for nodes that list a card
    std::map<Traits, Strings> alike;
    std::optional<Launches> launches;  // if a log was read
    // From what is wrong with a report, such as "damaged", to the nodes that sent one.
    std::map<std::string, Strings> doubts;
    Strings missing;
    // From the last line that came in place of a report to the missing nodes that it came from.
    std::map<std::string, Strings> errors;
    Strings without_report;    // files and tasks that gave none, and stand for no known node
    std::size_t nameless = 0;  // reports too damaged to say whose they are
    std::size_t skipped_lines = 0;
};

std::string fleet_as_text(const Fleet& fleet, bool colour);
std::string fleet_as_json(const Fleet& fleet);

// Findings that are shown as one, since they have the same code, cause and fix. It points into its
// fleet.
struct Section {
    std::vector<std::pair<const Finding*, const Strings*>> variants;  // each with its nodes
    Strings nodes = {};
    std::map<std::string, Strings> messages = {};  // each with the nodes that gave it
    std::map<std::string, Strings> subjects = {};  // likewise

    const Finding& first() const { return *variants.front().first; }
};

// Worst first. Notes need only have the same code.
std::vector<Section> sections_of(const Fleet& fleet);

// An adapter that has a finding worse than a note.
struct NodeCard {
    std::string node;
    const Card* card;
    Severity worst;
    std::string probe;
};

// Worst first.
std::vector<NodeCard> cards_of(const Fleet& fleet);

// The nodes of each mode that a report gives.
std::map<std::string, Strings> modes_of(const Fleet& fleet);

// The same for hosts whose short names differ only in digits.
std::string shape_of(const std::string& host);

// Nodes that are unlike most of those whose names differ from theirs only in digits.
// By trait, value and usual value, so that families with the same difference share a line.
using DifferingNodes = std::map<std::tuple<std::string, std::string, std::string>, Strings>;
DifferingNodes differences_of(const Fleet& fleet);

}  // namespace ibp
