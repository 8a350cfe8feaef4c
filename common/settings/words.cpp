#include "settings/words.h"

#include <utility>

#include "settings/settings.h"

namespace ibp {
namespace {

struct Token {
    std::string text;
    bool equals = false;
};

std::vector<Token> tokens_of(std::string_view line) {
    std::vector<Token> tokens;
    bool inside = false;
    for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
        const char c = line[at];
        if (c == ' ' || c == '\t' || c == '=') {
            if (c == '=') tokens.push_back({"=", true});
            inside = false;
            continue;
        }
        if (!std::exchange(inside, true)) tokens.emplace_back();
        const std::size_t closing =
            c == '"' || c == '\'' ? line.find(c, at + 1) : std::string_view::npos;
        if (closing == std::string_view::npos) {
            tokens.back().text += c;
        } else {
            tokens.back().text += line.substr(at + 1, closing - at - 1);
            at = closing;
        }
    }
    return tokens;
}

// "8 MiB" and "a, b" are one value each, but "8 mode:off" and "8 mode off" hold another word.
bool continues(const std::string& value, const std::string& next) {
    if (value.empty() || next.empty() || contains(next, '=')) return false;
    const std::string head = next.substr(0, next.find(':'));
    const bool is_key = find_setting(lower(head)) != nullptr;
    if (value.back() == ',' || next.front() == ',') return head == next || !is_key;
    return value.size() < 32 && value.find_first_not_of("0123456789.") == std::string::npos &&
           !contains(decimal_digits, next.front()) && !is_key && !parse_mode(next);
}

Word make_word(std::string_view key, std::optional<std::string> value) {
    // Quotes may go round a whole word: "mode=fix".
    const std::size_t equals = key.find('=');
    if (!value && equals != std::string_view::npos) {
        value = key.substr(equals + 1);
        key = key.substr(0, equals);
    }
    if (value) value = std::string(trim(*value));
    return {replaced(lower(trim(key)), "-", "_"), value};
}

}  // namespace

std::vector<Word> words_of(std::string_view line) {
    const std::vector<Token> tokens = tokens_of(line);
    const auto is_equals = [&](std::size_t at) { return at < tokens.size() && tokens[at].equals; };
    const auto is_value = [&](std::size_t at) {
        return at < tokens.size() && !is_equals(at) && !is_equals(at + 1);
    };
    std::vector<Word> words;
    for (std::size_t at = 0; at < tokens.size();) {
        const Token& key = tokens[at++];
        std::optional<std::string> value;
        if (is_equals(at)) {
            value = is_value(++at) ? tokens[at++].text : "";
            while (is_value(at) && continues(*value, tokens[at].text)) *value += tokens[at++].text;
        }
        words.push_back(key.equals ? Word{"=", std::nullopt} : make_word(key.text, value));
    }
    return words;
}

}  // namespace ibp
