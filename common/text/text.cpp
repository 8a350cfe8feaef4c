#include "text/text.h"

#include <cstring>
#include <utility>

namespace ibp {

bool starts_with(std::string_view text, std::string_view prefix) {
    return text.substr(0, prefix.size()) == prefix;
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool comes_before(const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    return text.substr(0, text.find_last_not_of(space) + 1);
}

// Not tolower: srun runs the plugin under the user's locale.
std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string_view after(std::string_view text, std::string_view before) {
    const std::size_t at = text.find(before);
    return at == text.npos ? std::string_view() : text.substr(at + before.size());
}

std::string_view between(std::string_view text, std::string_view before, char until) {
    text = after(text, before);
    return text.substr(0, text.find(until));
}

Strings split(std::string_view text, char separator) {
    Strings pieces;
    for (;;) {
        const std::size_t end = text.find(separator);
        pieces.emplace_back(text.substr(0, end));
        if (end == std::string_view::npos) return pieces;
        text.remove_prefix(end + 1);
    }
}

Strings nonempty_pieces(std::string_view text, char separator) {
    Strings pieces;
    while (!text.empty()) {
        const std::string_view piece = text.substr(0, text.find(separator));
        if (!trim(piece).empty()) pieces.emplace_back(trim(piece));
        text.remove_prefix(std::min(piece.size() + 1, text.size()));
    }
    return pieces;
}

Strings fields_of(std::string_view line) { return nonempty_pieces(replaced(line, "\t", " "), ' '); }

std::map<std::string, std::string> assignments_in(std::string_view line) {
    std::map<std::string, std::string> found;
    for (const std::string& word : fields_of(line)) {
        if (contains(word, '=')) found.emplace(word.substr(0, word.find('=')), after(word, "="));
    }
    return found;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

Strings lines_of(std::string text) {
    // A byte-order mark, line ends, and what web pages make of spaces and quotes.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 8> plain{{
        {"\ufeff", ""},
        {"\r\n", "\n"},
        {"\r", "\n"},
        {"\u00a0", " "},
        {"\u2018", "'"},
        {"\u2019", "'"},
        {"\u201c", "\""},
        {"\u201d", "\""},
    }};
    for (const auto& [from, to] : plain) text = replaced(text, from, to);
    return split(text, '\n');
}

std::string join(const Strings& pieces, std::string_view separator) {
    std::string result;
    for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) result += separator;
        result += piece;
    }
    return result;
}

std::vector<char*> c_strings(const Strings& strings) {
    std::vector<char*> pointers;
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::string printable(std::string_view text) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::string result;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte >= ' ' && byte <= '~') {
            result += c;
        } else {
            result += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
        }
    }
    return result;
}

std::string printable_lines(std::string_view text) {
    return join(mapped(split(text, '\n'), printable), "\n");
}

std::string excerpt(std::string_view text) {
    constexpr std::size_t most = 80;
    return printable(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

std::string keep_characters(std::string_view text, std::string_view others) {
    std::string result(text);
    for (char& c : result) {
        const bool plain =
            (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        if (!plain && !contains(others, c)) c = '_';
    }
    return result;
}

std::string shell_word(std::string_view text) {
    // zsh takes "=name" for the path of a program.
    if (!text.empty() && text[0] != '=' && keep_characters(text, "._-/:=,@+") == text) {
        return std::string(text);
    }
    return "'" + replaced(text, "'", R"('\'')") + "'";
}

std::string error_text(int error) { return printable(std::strerror(error)); }

std::string thousandths(std::int64_t value) {
    std::string fraction = std::to_string(1000 + value % 1000).substr(1);
    fraction.erase(fraction.find_last_not_of('0') + 1);
    return std::to_string(value / 1000) + (fraction.empty() ? "" : "." + fraction);
}

std::optional<Quantity> to_quantity(std::string_view text) {
    text = trim(text);
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    const Strings parts = split(number, '.');
    std::string fraction = parts.size() > 1 ? parts[1] : "";
    // "1.024" is 1024 in half of the world, so three decimals are not read.
    if (parts[0].empty() || parts.size() > 2 || fraction.size() > 2) return std::nullopt;
    fraction.resize(3, '0');
    const auto value = to_number(parts[0] + fraction);
    if (!value) return std::nullopt;
    return Quantity{*value, lower(trim(text.substr(number.size())))};
}

}  // namespace ibp
