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
    struct Group {
        std::string example;  // the first node's message
        Strings nodes;
        bool alike = true;  // every node's message is the example
    };

    // Takes any text that was meant to be a report.
    void add(const std::string& text, const std::string& label);
    void expect(const Strings& nodes);

    Verdict verdict() const;

    std::unordered_map<std::string, Verdict> verdicts;
    // By severity, code and remedy.
    std::map<std::tuple<Severity, std::string, std::string>, Group> findings;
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
