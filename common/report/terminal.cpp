#include "report/terminal.h"

#include "settings/hostlist.h"

namespace ibp {
namespace {

// A short `command` is one word, so that it can be copied from one line.
Strings unbreakable_words(const std::string& text) {
    Strings words;
    bool quoted = false;
    for (const std::string& word : nonempty_pieces(text, ' ')) {
        if (quoted && words.back().size() + word.size() < 60) {
            words.back() += " " + word;
        } else {
            words.push_back(word);
        }
        quoted = quoted != (std::count(word.begin(), word.end(), '`') % 2 == 1);
    }
    return words;
}

}  // namespace

std::string wrapped(const std::string& text, std::size_t indent, std::size_t hang) {
    constexpr std::size_t columns = 80;
    std::string result;
    std::string line;
    for (const std::string& word : unbreakable_words(text)) {
        if (line.empty()) {
            line = std::string(indent, ' ') + word;
        } else if (line.size() + 1 + word.size() < columns) {
            line += " " + word;
        } else {
            result += line + "\n";
            line = std::string(hang, ' ') + word;
        }
    }
    return result + line + "\n";
}

std::string few_hosts(const Strings& nodes, const std::string& otherwise) {
    std::string list = fold_hosts_for_people(nodes);
    if (list.size() <= 400) return list;
    return counted(distinct(nodes).size(), "node") + otherwise;
}

std::string table(const std::vector<Strings>& rows) {
    std::vector<std::size_t> widths;
    for (const Strings& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string result;
    for (const Strings& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
        }
        result += std::string(trim(line)) + "\n";
    }
    return result;
}

std::string painted(const std::string& text, Severity severity, bool colour) {
    constexpr std::array codes{"1;31", "1;35", "1;33", "32"};
    if (!colour) return text;
    return std::string("\033[") + codes.at(static_cast<std::size_t>(severity)) + "m" + text +
           "\033[0m";
}

std::string finding_text(const Finding& finding, bool colour, const std::string& messages) {
    return painted(name_of(finding.severity), finding.severity, colour) + " [" +
           finding.code_name() + "]" + (finding.nodes.empty() ? "" : " " + finding.nodes) + "\n" +
           (messages.empty() && !finding.message.empty() ? wrapped(finding.message, 2, 2)
                                                         : messages) +
           details_of(finding, "      ",
                      [](const std::string& text) { return wrapped(text, 2, 4); });
}

std::string card_text(const std::string& name, const Card& card, const std::string& more) {
    Strings lines;
    for (const auto& [label, value] :
         {std::pair("model ", card.model), std::pair("board ", card.board_id),
          std::pair("PCI ", card.pci_address), std::pair("slot ", card.slot),
          std::pair("GUID ", card.guid), std::pair("firmware ", card.firmware),
          std::pair("", more)}) {
        if (value.empty()) continue;
        const std::string words = label + value;
        if (lines.empty()) {
            lines.push_back("  " + name + ": " + words);
        } else if (lines.back().size() + words.size() < 77) {
            lines.back() += ", " + words;
        } else {
            lines.push_back("    " + words);
        }
    }
    return lines.empty() ? "" : join(lines, ",\n") + "\n";
}

}  // namespace ibp
