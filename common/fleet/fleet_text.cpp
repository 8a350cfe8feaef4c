#include <set>

#include "fleet/fleet.h"
#include "report/terminal.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::size_t max_messages = 8;
constexpr std::size_t max_sections = 16;  // of one code
constexpr std::size_t max_cards = 32;

// The first few, each with the nodes that it came from.
std::string messages_text(const std::map<std::string, Strings>& messages) {
    std::string text;
    std::size_t shown = 0;
    for (const auto& [message, nodes] : messages) {
        if (shown++ == max_messages) {
            return text + "  and " + counted(messages.size() - max_messages, "other message") +
                   "\n";
        }
        text += wrapped("on " + few_hosts(nodes) + ": " + message, 2, 4);
    }
    return text;
}

std::string headline(const Fleet& fleet) {
    const std::size_t count = fleet.verdicts.size() + fleet.missing.size();
    if (count == 0 && !fleet.between.empty()) return "the test gave no result for any node\n";
    if (count == 0) {
        return "no node's report was found; the input should come from --format=json,\n"
               "or be a system log with the lines that ib-preflight's launches write\n";
    }
    Strings parts;
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        parts.push_back(std::to_string(fleet.nodes_with(verdict).size()) + " " + name_of(verdict));
    }
    if (!fleet.missing.empty()) parts.push_back(std::to_string(fleet.missing.size()) + " missing");
    const std::string nodes = counted(count, "node") + ": " + join(parts, ", ");
    if (fleet.between.empty()) return nodes + "\n";
    return nodes + "; " + counted(fleet.between.size(), "finding") + " between nodes\n";
}

std::string section_text(const Section& section, bool colour) {
    Finding shown = section.first();
    shown.nodes = shown.severity >= Severity::warning ? few_hosts(section.nodes, see_json)
                                                      : fold_hosts_for_people(section.nodes);
    if (shown.severity == Severity::note) {
        shown.message = shown.cause = "";
        shown.remedy = {};
        return finding_text(shown, colour);
    }
    std::string messages = section.messages.size() == 1 ? "" : messages_text(section.messages);
    if (section.messages.size() > max_messages) {
        for (const auto& [subject, hosts] : section.subjects) {
            messages += "  " + subject + " on " + few_hosts(hosts) + "\n";
        }
    }
    return finding_text(shown, colour, messages);
}

std::string findings_text(const Fleet& fleet, bool colour) {
    std::string text;
    std::map<std::string, std::size_t> count_by_code;
    std::map<std::string, Strings> left_out;
    for (const Section& section : sections_of(fleet)) {
        const std::string code = section.first().code_name();
        if (!section.first().blames_nodes || ++count_by_code[code] <= max_sections) {
            text += section_text(section, colour);
        } else {
            extend(left_out[code], section.nodes);
        }
    }
    for (const auto& [code, nodes] : left_out) {
        const std::string what = code + " on " + few_hosts(nodes);
        text += wrapped("also " + what + ", with other causes or fixes" + see_json, 0, 2);
    }
    return text;
}

std::string cards_text(const Fleet& fleet) {
    const std::vector<NodeCard> cards = cards_of(fleet);
    std::string text;
    for (std::size_t i = 0; i < std::min(cards.size(), max_cards); ++i) {
        const auto& [node, card, worst, probe] = cards[i];
        text += card_text(node + " " + card->name, *card, probe.empty() ? "" : "probe " + probe);
    }
    if (cards.size() > max_cards) {
        text += "  and " + counted(cards.size() - max_cards, "other card") + see_json + "\n";
    }
    return text.empty() ? "" : "cards with a finding:\n" + text;
}

// The names that only the first of two lists has.
std::string names_only_in(const std::string& list, const std::string& other) {
    const Strings others = split(other, '+');
    const std::set<std::string> shared(others.begin(), others.end());
    return join(filtered(split(list, '+'), [&](auto& name) { return shared.count(name) == 0; }),
                "+");
}

std::string differences_text(const Fleet& fleet) {
    // The others are their keys, with spaces.
    const Traits titles{{"rate_gbps", "Gb/s"}, {"mtu", "MTU"}, {"settings_digest", "settings"}};
    std::string text;
    for (const auto& [mode, nodes] : modes_of(fleet)) {
        text += "mode " + mode + ": " + few_hosts(nodes) + "\n";
    }
    for (const auto& [difference, nodes] : differences_of(fleet)) {
        const auto& [trait, value, usual] = difference;
        const bool names = trait == "port_names";
        text += "differs in " + value_or(titles, trait, replaced(trait, "_", " ")) + " (" +
                (names ? names_only_in(value, usual) : value) + ", not " +
                (names ? names_only_in(usual, value) : usual) +
                "): " + fold_hosts_for_people(nodes) + "\n";
    }
    return text;
}

std::string jobs_and_users(const JobSet& count) {
    return counted(count.jobs(), "job") +
           (count.users.empty() ? "" : " of " + counted(count.users.size(), "user"));
}

std::string launches_headline(const Launches& launches, bool all_answered) {
    if (launches.lines == 0) {
        return wrapped(
            "this log has no line from a launch, so it cannot tell what strict would have refused. "
            "Each compute node keeps its own log, and a launch that has nothing to report logs "
            "nothing.",
            0, 0);
    }
    const std::string source = " (from " + counted(launches.lines, "line") + ")\n";
    const bool none = launches.verdict() == Verdict::pass;
    if (launches.verdict() == Verdict::unknown || (none && !all_answered)) {
        return "this log cannot tell whether strict would have refused a job" + source;
    }
    return "strict would have refused " +
           (none ? "no job" : jobs_and_users(launches.would_refuse)) + source;
}

std::string codes_text(const Launches& launches) {
    std::vector<Strings> rows{{"CODE", "JOBS", "USERS", "NODES"}};
    for (const auto& [code, count] : most_jobs_first(launches.by_code)) {
        rows.push_back({code, std::to_string(count->jobs()), std::to_string(count->users.size()),
                        count->names.empty() ? "-" : few_hosts(count->nodes())});
    }
    return rows.size() > 1 ? table(rows) : "";
}

std::string ports_text(const Launches& launches) {
    constexpr std::size_t max_rows = 16;
    std::vector<Strings> rows{{"NODE", "PORT", "JOBS"}};
    for (const auto& [place, count] : most_jobs_first(launches.by_port)) {
        if (rows.size() > max_rows) break;
        rows.push_back({place.first, place.second, std::to_string(*count)});
    }
    std::string text = rows.size() > 1 ? table(rows) : "";
    const JobSet& pairs = launches.unblamed;
    if (pairs.jobs() > 0) {
        text += "no node was blamed in " + counted(pairs.jobs(), "job") + ", on " +
                few_hosts(pairs.nodes()) + "\n";
    }
    if (launches.requeues > 0) {
        text += "requeued: " + counted(launches.requeues, "time") + ", in " +
                counted(launches.requeued.size(), "job") + "\n";
    }
    if (launches.drains > 0) {
        text += "drained: " + counted(launches.drains, "time") + ", on " +
                few_hosts({launches.drained.begin(), launches.drained.end()}) + "\n";
    }
    return text;
}

std::string gaps_text(const Launches& launches) {
    const auto gap = [](const char* title, const JobSet& count) {
        const std::string nodes = count.names.empty() ? "" : ", on " + few_hosts(count.nodes());
        return count.jobs() == 0 ? "" : title + jobs_and_users(count) + nodes + "\n";
    };
    std::string text = gap("not checked: ", launches.unchecked);
    if (!text.empty()) text += "  their mode was off\n";
    text += gap("cannot tell: ", launches.cannot_tell);
    for (const std::string& reason : launches.why_cannot_tell) text += "  " + reason + "\n";
    if (launches.unreadable_lines > 0) {
        text += "cut short, or in a form that is not known: " +
                counted(launches.unreadable_lines, "line") + " from launches\n";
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
    if (fleet.verdict() != fleet.own_verdict()) {
        text += "a report of several nodes in the input has the verdict " +
                name_of(fleet.earlier_verdict) + "\n";
    }
    if (fleet.skipped_lines > 0) {
        text += "skipped " + counted(fleet.skipped_lines, "line") +
                (fleet.launches ? " that held no report or launch\n" : " that held no report\n");
    }
    return text;
}

}  // namespace

std::string fleet_as_text(const Fleet& fleet, bool colour) {
    Strings parts;
    if (!fleet.is_only_a_log()) {
        parts = {headline(fleet), findings_text(fleet, colour), cards_text(fleet),
                 differences_text(fleet)};
    }
    if (const auto& launches = fleet.launches) {
        extend(parts, {launches_headline(*launches, fleet.missing.empty()), codes_text(*launches),
                       ports_text(*launches), gaps_text(*launches)});
    }
    parts.push_back(doubts_text(fleet));
    const Strings avoid = fleet.nodes_to_avoid();
    if (!avoid.empty()) parts.push_back("--exclude=" + shell_word(fold_hosts(avoid)) + "\n");
    return join(without_empty(parts), "\n");
}

}  // namespace ibp
