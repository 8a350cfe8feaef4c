#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "fleet/launches.h"
#include "judge/judge.h"

namespace ibp {

// What the reports and logs of many nodes add up to.
struct Fleet {
    // A finding in a report's words, since its code may be one of a later release.
    struct Item {
        Severity severity;
        std::string code;
        std::string subject;  // "mlx5_0:1,mlx5_1:1"
        std::string message;
        std::string remedy;

        bool operator<(const Item& other) const {
            return std::tie(severity, code, subject, message, remedy) <
                   std::tie(other.severity, other.code, other.subject, other.message, other.remedy);
        }
    };
    // From what is compared, such as "rate_gbps", to a node's value, if its report gives one.
    using Traits = std::map<std::string, std::string>;
    // What is known of one node.
    struct State {
        Verdict verdict;
        std::string doubt;  // what is wrong with its report, if anything is
        std::vector<Item> items;
        Traits traits;

        bool operator<(const State& other) const {
            return std::tie(verdict, doubt, items, traits) <
                   std::tie(other.verdict, other.doubt, other.items, other.traits);
        }
    };
    // An adapter that has a finding worse than a note.
    struct Card {
        std::string node;
        std::string name;
        Severity worst;
        ibp::Card details;
        std::string probe;
    };
    // From a message and its subject to the nodes that gave them.
    using Group = std::map<std::pair<std::string, std::string>, Strings>;

    // Once for each node, with the findings that it is to blame for. Unless it passes, it is
    // excluded. Names and findings must be printable.
    void add_node(const std::string& node, const Findings& found);
    // A finding that blames none of its nodes: it decides the fleet's verdict and not theirs.
    void add_between(const Strings& nodes, const Finding& finding);
    void add_state(const std::string& node, const State& state);

    bool is_only_a_log() const { return launches && verdicts.empty(); }
    Verdict verdict() const;
    Strings nodes_with(Verdict verdict) const;
    Strings nodes_to_avoid() const;

    std::unordered_map<std::string, Verdict> verdicts;
    // By severity, code and remedy.
    std::map<std::tuple<Severity, std::string, std::string>, Group> findings;
    std::vector<std::pair<Item, Strings>> between;
    std::vector<Card> cards;  // worst first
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

}  // namespace ibp
