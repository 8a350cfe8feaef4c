#include "settings/typos.h"

#include <numeric>

namespace ibp {
namespace {

// Longer than any key.
constexpr std::size_t max_key_bytes = 32;

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t changed = diagonal + (c == b[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({changed, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

Strings all_keys() {
    Strings keys{"nodes", "config"};
    for (const Setting& setting : setting_table()) keys.emplace_back(setting.key);
    return keys;
}

void lower_to(Configuration& configuration, const std::string& key, const std::string& text) {
    add_once(configuration.in_doubt, key);
    Settings& settings = configuration.settings;
    // An unset limit is not raised, and compares as the lowest.
    if (key == "mode") {
        settings.mode = std::min(settings.mode, parse_mode(text).value_or(Mode::off));
    } else if (key == "memlock") {
        settings.memlock = std::min(settings.memlock, parse_size(text).value_or(Limit{0}));
    } else if (key == "nofile") {
        settings.nofile = std::min(settings.nofile, parse_count(text));
    } else if (key == "stack") {
        settings.stack = std::min(settings.stack, parse_size(text));
    }
}

}  // namespace

std::string nearest_key(std::string_view word) {
    word = word.substr(0, max_key_bytes);
    return least_by(all_keys(), [&](auto& key) { return edit_distance(word, key); });
}

Strings likely_keys(const std::string& word) {
    Strings keys;
    for (std::size_t slips = 0; slips <= 2 && keys.empty(); ++slips) {
        for (const std::string& key : all_keys()) {
            const bool near = word.size() <= key.size() + slips &&
                              key.size() <= word.size() + slips &&
                              edit_distance(word, key) <= slips;
            // As in "mode:observe", "max_memlock" and "mem".
            const bool overlaps = holds(word, key) || (word.size() >= 3 && holds(key, word));
            if (near || (slips == 2 && overlaps)) keys.push_back(key);
        }
    }
    return keys;
}

void restrain(Configuration& configuration, const Word& word) {
    if (!word.value && parse_mode(word.key)) return lower_to(configuration, "mode", word.key);
    const Strings keys = likely_keys(word.key);
    // "node" is as near to mode as to nodes, so its value tells.
    if (contains(keys, "nodes") && !parse_mode(word.value.value_or(""))) return;
    if (contains(keys, "config")) return restrain_all(configuration);
    for (const std::string& key : keys) lower_to(configuration, key, word.value.value_or(""));
}

void restrain_all(Configuration& configuration) {
    for (const auto& row : setting_table()) lower_to(configuration, std::string(row.key), "");
}

}  // namespace ibp
