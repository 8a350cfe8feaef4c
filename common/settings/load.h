#pragma once

#include <map>

#include "settings/settings.h"
#include "settings/words.h"

namespace ibp {

inline constexpr const char* default_settings_path = "/etc/ib-preflight.conf";
inline constexpr std::size_t max_file_bytes = 1 << 20;

// While this exists, the plugin and the prologue do nothing.
bool switched_off();

struct Problem {
    std::string where;  // "/etc/ib-preflight.conf:3"
    std::string what;
    IBP_KEYS(where, what)
};

struct Configuration {
    Settings settings;
    std::map<std::string, std::string> sources;  // where a key was set, if it was
    std::vector<Problem> problems;               // those that bear on this host
    std::vector<Problem> problems_elsewhere;     // on lines for other hosts
    Strings in_doubt;  // keys that a word which was not obeyed may have set
};

struct SettingsSources {
    std::string host;
    std::vector<Word> arguments;  // they win over the file, and `config=` among them names it
    std::string arguments_name;
    bool only_roots_file = true;  // a file that others can write is invalid as a whole
    std::string default_path = default_settings_path;
    std::string node = {};  // the scheduler's name for the host, which nodes= matches too

    std::string names() const { return node.empty() ? host : host + " " + node; }
};

Configuration load_settings(const SettingsSources& sources);

// This host's, with the words of the plugin's line in plugstack.conf.
Configuration site_settings(const Strings& arguments);

// A bad word voids itself, or its line if it leaves unclear which hosts that is for.
void apply_file_text(Configuration& configuration, const std::string& text, const std::string& path,
                     const std::string& host);

}  // namespace ibp
