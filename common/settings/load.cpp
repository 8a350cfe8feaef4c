#include "settings/load.h"

#include <cerrno>
#include <numeric>

#include "os/files.h"
#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

// Enough to mend a file by, and few enough for a message.
constexpr std::size_t most_problems = 20;

void add_problem(Configuration& configuration, const std::string& where, const std::string& what) {
    if (configuration.problems.size() < most_problems) {
        configuration.problems.push_back({where, what});
    }
}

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

std::string nearest_key(std::string_view word) {
    word = word.substr(0, 32);
    std::string_view best = "nodes";
    for (const Setting& setting : setting_table()) {
        if (edit_distance(word, setting.key) < edit_distance(word, best)) best = setting.key;
    }
    return std::string(best);
}

const Setting* find_setting(const std::string& key) {
    for (const Setting& setting : setting_table()) {
        if (setting.key == key) return &setting;
    }
    return nullptr;
}

bool check_word(Configuration& configuration, const Word& word, const std::string& where) {
    const Setting* setting = find_setting(word.key);
    Settings scratch;
    if (setting != nullptr && word.value && setting->parse(scratch, *word.value)) return true;
    if (configuration.problems.size() >= most_problems) return false;

    const std::string key = excerpt(word.key);
    std::string what;
    if (!word.value) {
        what = "'" + key + "' is not key=value; the nearest key is " + nearest_key(word.key);
    } else if (word.key == "nodes") {
        what = "nodes= must start its line";
    } else if (word.key == "config") {
        what = "config= belongs among the plugin's arguments or the command's flags";
    } else if (setting == nullptr) {
        what = "unknown key '" + key + "'; the nearest key is " + nearest_key(word.key);
    } else {
        what =
            key + " takes " + std::string(setting->takes) + ", not '" + excerpt(*word.value) + "'";
    }
    add_problem(configuration, where, what);
    return false;
}

void apply_word(Configuration& configuration, const Word& word, const std::string& where) {
    find_setting(word.key)->parse(configuration.settings, word.value.value_or(""));
    configuration.sources[word.key] = where;
}

// Takes a leading nodes= off `words`, and tells whether the rest is meant for this host.
bool meant_for(const std::string& host, std::vector<Word>& words, Configuration& configuration,
               const std::string& where) {
    if (words.empty() || words[0].key != "nodes") return true;
    const std::string text = words[0].value.value_or("");
    words.erase(words.begin());
    const auto list = HostList::parse(text);
    if (!list) {
        add_problem(configuration, where,
                    "nodes takes a list such as gpu[01-16],login*, not '" + excerpt(text) + "'");
    } else if (words.empty()) {
        add_problem(configuration, where,
                    "nodes= applies to its own line only, which sets nothing");
    }
    return list && (list->matches(host) || list->matches(short_name(host)));
}

// Why root must not obey the file, if it must not.
std::string distrust(const std::string& path) {
    if (!starts_with(path, "/")) return "not obeyed, since its path is not absolute";
    // The folders count too: who can swap the file for a link can have root quote any file.
    const std::string part = untrusted_part(path);
    return part.empty() ? "" : "not obeyed, since others than root can write " + printable(part);
}

void apply_file(Configuration& configuration, const std::string& path, bool optional,
                const SettingsSources& sources) {
    const FileText file = read_file(path, most_file_bytes);
    if (file.error == ENOENT && optional) return;
    std::string what;
    if (file.error == EFBIG) {
        what = "not read, since it is larger than 1 MiB";
    } else if (file.error == EINVAL) {
        what = "not read, since it is not a regular file";
    } else if (file.error != 0) {
        what = "cannot be read: " + error_text(file.error);
    } else if (sources.only_roots_file) {
        what = distrust(path);
    }
    if (what.empty()) {
        apply_file_text(configuration, file.text, printable(path), sources.host);
    } else {
        add_problem(configuration, printable(path), what);
    }
}

}  // namespace

bool switched_off() { return exists("/etc/ib-preflight.off"); }

void apply_file_text(Configuration& configuration, const std::string& text, const std::string& path,
                     const std::string& host) {
    if (contains(text, '\0')) {
        add_problem(configuration, path, "has NUL bytes, as UTF-16 does; save it as UTF-8");
        return;
    }
    std::size_t number = 0;
    for (const std::string& line : lines_of(text)) {
        const std::string where = path + ":" + std::to_string(++number);
        std::vector<Word> words = words_of(line);
        bool applies = meant_for(host, words, configuration, where);
        for (const Word& word : words) applies = check_word(configuration, word, where) && applies;
        if (!applies) continue;
        for (const Word& word : words) apply_word(configuration, word, where);
    }
}

Configuration load_settings(const SettingsSources& sources) {
    Configuration configuration;
    const std::string& where = sources.arguments_name;
    std::vector<Word> arguments = sources.arguments;
    const bool applies = meant_for(sources.host, arguments, configuration, where);
    const auto names_file = [](const Word& word) { return word.key == "config" && word.value; };

    const auto named = std::find_if(arguments.rbegin(), arguments.rend(), names_file);
    const bool by_default = !applies || named == arguments.rend();
    const std::string path = by_default ? sources.default_path : named->value.value_or("");
    apply_file(configuration, path, by_default, sources);

    for (const Word& word : arguments) {
        if (!names_file(word) && check_word(configuration, word, where) && applies) {
            apply_word(configuration, word, where);
        }
    }
    return configuration;
}

}  // namespace ibp
