#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "report/formats.h"
#include "report/terminal.h"
#include "settings/hostlist.h"
#include "summary/fleet.h"

namespace ibp {
namespace {

constexpr std::size_t most_messages = 8;

// One finding of the summary.
struct Section {
    Severity severity;
    std::string code;
    std::string remedy;
    Strings nodes = {};
    std::map<std::string, Strings> messages = {};  // each with the nodes that gave it
    std::map<std::string, Strings> subjects = {};  // likewise

    void add(const std::string& message, const std::string& subject, const Strings& more) {
        const auto extend = [&](Strings& list) {
            list.insert(list.end(), more.begin(), more.end());
        };
        extend(nodes);
        extend(messages[message]);
        for (const std::string& one : nonempty_pieces(subject, ',')) extend(subjects[one]);
    }
};

// Worst first.
std::vector<Section> sections_of(const Fleet& fleet) {
    std::vector<Section> sections;
    for (const auto& [key, group] : fleet.findings) {
        const auto& [severity, code, remedy] = key;
        sections.push_back({severity, code, remedy});
        for (const auto& [said, nodes] : group) sections.back().add(said.first, said.second, nodes);
    }
    for (const auto& [item, nodes] : fleet.between) {
        sections.push_back({item.severity, item.code, item.remedy});
        sections.back().add(item.message, item.subject, nodes);
    }
    std::stable_sort(sections.begin(), sections.end(),
                     [](const Section& a, const Section& b) { return a.severity < b.severity; });
    return sections;
}

// Names that follow no pattern do not fold, and a long list of them hides the rest.
std::string few_hosts(const Strings& nodes) {
    std::string list = fold_hosts_for_people(nodes);
    if (list.size() <= 400) return list;
    return counted(std::set(nodes.begin(), nodes.end()).size(), "node");
}

// The first few, each with the nodes that it came from.
std::string messages_text(const std::map<std::string, Strings>& messages) {
    std::string text;
    std::size_t shown = 0;
    for (const auto& [message, nodes] : messages) {
        if (shown++ == most_messages) {
            return text + "  and " + counted(messages.size() - most_messages, "other message") +
                   "\n";
        }
        text += wrapped("on " + few_hosts(nodes) + ": " + message, 2, 4);
    }
    return text;
}

// What JSON gives as the one message. Where nodes differ, it says whose it is.
std::string example_of(const Section& section) {
    const auto& [message, nodes] = *section.messages.begin();
    return section.messages.size() == 1 ? message : "on " + fold_hosts(nodes) + ": " + message;
}

struct Outlier {
    std::string trait;
    std::string value;
    std::string usual;
    const Strings* nodes;
};

std::vector<Outlier> outliers_of(const Fleet& fleet) {
    std::vector<Outlier> outliers;
    for (const auto& [trait, values] : fleet.traits) {
        // In a tie the larger value is the usual one.
        const auto usual =
            std::max_element(values.begin(), values.end(), [](const auto& a, const auto& b) {
                if (a.second.size() != b.second.size()) return a.second.size() < b.second.size();
                return strverscmp(a.first.c_str(), b.first.c_str()) < 0;
            });
        for (const auto& [value, nodes] : values) {
            if (value != usual->first) outliers.push_back({trait, value, usual->first, &nodes});
        }
    }
    return outliers;
}

Strings nodes_with(const Fleet& fleet, Verdict verdict) {
    Strings nodes;
    for (const auto& entry : fleet.verdicts) {
        if (entry.second == verdict) nodes.push_back(entry.first);
    }
    return nodes;
}

Strings nodes_to_avoid(const Fleet& fleet) {
    Strings nodes = fleet.missing;
    for (const auto& entry : fleet.verdicts) {
        if (entry.second != Verdict::pass) nodes.push_back(entry.first);
    }
    return nodes;
}

std::string headline(const Fleet& fleet) {
    const std::size_t count = fleet.verdicts.size() + fleet.missing.size();
    if (count == 0) return "no node's report was found; the input should come from --format=json\n";
    Strings parts;
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        parts.push_back(std::to_string(nodes_with(fleet, verdict).size()) + " " + name_of(verdict));
    }
    if (!fleet.missing.empty()) parts.push_back(std::to_string(fleet.missing.size()) + " missing");
    const std::string between =
        fleet.between.empty() ? ""
                              : "; " + counted(fleet.between.size(), "finding") + " between nodes";
    return counted(count, "node") + ": " + join(parts, ", ") + between + "\n";
}

std::string findings_text(const Fleet& fleet, bool colour) {
    std::string text;
    for (const Section& section : sections_of(fleet)) {
        const Severity severity = section.severity;
        std::string nodes = fold_hosts_for_people(section.nodes);
        if (severity >= Severity::warning && nodes != few_hosts(section.nodes)) {
            nodes = few_hosts(section.nodes) + ", which --format=json lists";
        }
        text += painted(name_of(severity), severity, colour) + " [" + section.code + "] " + nodes +
                "\n";
        if (severity == Severity::note) continue;
        const bool alike = section.messages.size() == 1;
        text += alike ? wrapped(example_of(section), 2, 2) : messages_text(section.messages);
        if (section.messages.size() > most_messages) {
            for (const auto& [subject, hosts] : section.subjects) {
                text += "  " + subject + " on " + few_hosts(hosts) + "\n";
            }
        }
        if (!section.remedy.empty()) text += wrapped("fix, by the " + section.remedy, 2, 4);
    }
    return text;
}

std::string outliers_text(const Fleet& fleet) {
    const std::map<std::string, std::string> titles{{"usable_ports", "usable ports"},
                                                    {"rate_gbps", "Gb/s"},
                                                    {"link_layer", "link layer"},
                                                    {"firmware", "firmware"}};
    std::string text;
    for (const Outlier& outlier : outliers_of(fleet)) {
        text += "differs in " + titles.at(outlier.trait) + " (" + outlier.value + ", not " +
                outlier.usual + "): " + fold_hosts_for_people(*outlier.nodes) + "\n";
    }
    return text;
}

std::string doubts_text(const Fleet& fleet) {
    const std::map<std::string, std::string> titles{
        {"damaged", "report cut short or damaged"},
        {"later_schema", "report of a later schema, which needs a newer ib-preflight"},
        {"repeated", "more than one report"}};
    std::string text;
    for (const auto& [reason, nodes] : fleet.doubts) {
        text += titles.at(reason) + ": " + fold_hosts_for_people(nodes) + "\n";
    }
    if (fleet.nameless > 0) {
        text +=
            "cut short or damaged, from no known node: " + counted(fleet.nameless, "report") + "\n";
    }
    if (!fleet.missing.empty()) {
        text += "did not answer: " + fold_hosts_for_people(fleet.missing) + "\n";
    }
    text += messages_text(fleet.errors);
    for (const std::string& source : fleet.without_report) {
        text += "no report from " + source + "\n";
    }
    if (fleet.skipped_lines > 0) {
        text += "skipped " + counted(fleet.skipped_lines, "line") + " that held no report\n";
    }
    return text;
}

}  // namespace

std::string fleet_as_text(const Fleet& fleet, bool colour) {
    const Strings avoid = nodes_to_avoid(fleet);
    std::string text = headline(fleet);
    for (const std::string& part :
         {findings_text(fleet, colour), outliers_text(fleet), doubts_text(fleet),
          avoid.empty() ? "" : "--exclude=" + shell_word(fold_hosts(avoid)) + "\n"}) {
        if (!part.empty()) text += "\n" + part;
    }
    return text;
}

std::string fleet_as_json(const Fleet& fleet) {
    using nlohmann::json;
    json all{{"schema", json_schema},
             {"verdict", name_of(fleet.verdict())},
             {"findings", json::array()},
             {"differences", json::array()},
             {"bad_reports", json::object()},
             {"nameless_reports", fleet.nameless},
             {"without_report", fleet.without_report},
             {"skipped_lines", fleet.skipped_lines},
             {"exclude", fold_hosts(nodes_to_avoid(fleet))}};
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        all["nodes"][name_of(verdict)] = fold_hosts(nodes_with(fleet, verdict));
    }
    all["nodes"]["missing"] = fold_hosts(fleet.missing);
    for (const Section& section : sections_of(fleet)) {
        json subjects = json::array();
        for (const auto& [subject, nodes] : section.subjects) {
            subjects.push_back({{"subject", subject}, {"nodes", fold_hosts(nodes)}});
        }
        all["findings"].push_back({{"severity", name_of(section.severity)},
                                   {"code", section.code},
                                   {"nodes", fold_hosts(section.nodes)},
                                   {"subjects", subjects},
                                   {"message", example_of(section)},
                                   {"remedy", section.remedy}});
    }
    for (const Outlier& outlier : outliers_of(fleet)) {
        all["differences"].push_back({{"in", outlier.trait},
                                      {"value", outlier.value},
                                      {"usual", outlier.usual},
                                      {"nodes", fold_hosts(*outlier.nodes)}});
    }
    for (const auto& [reason, nodes] : fleet.doubts) all["bad_reports"][reason] = fold_hosts(nodes);
    return all.dump() + "\n";
}

}  // namespace ibp
