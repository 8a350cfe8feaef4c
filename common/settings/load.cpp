#include "settings/load.h"

#include <cerrno>

#include "os/files.h"
#include "os/identity.h"
#include "settings/hostlist.h"
#include "settings/typos.h"

namespace ibp {
namespace {

// Enough to mend a file by, and few enough for a message.
constexpr std::size_t max_problems = 20;

// Whom a line is meant for.
enum class Hosts { this_host, other_hosts, unclear };

bool is_valid(const Word& word) {
    const Setting* setting = find_setting(word.key);
    Settings scratch;
    return setting != nullptr && word.value && setting->parse(scratch, *word.value);
}

std::string fault_in(const Word& word) {
    const std::string key = excerpt(word.key);
    if (!word.value) {
        return "'" + key + "' is not key=value; the nearest key is " + nearest_key(word.key);
    }
    if (word.key == "nodes") return "nodes= must start its line";
    if (word.key == "config") {
        return "config= belongs among the plugin's arguments or the command's flags";
    }
    const Setting* setting = find_setting(word.key);
    if (setting == nullptr) {
        return "unknown key '" + key + "'; the nearest key is " + nearest_key(word.key);
    }
    return key + " takes " + std::string(setting->takes) + ", not '" + excerpt(*word.value) + "'";
}

std::vector<Problem>& problems_for(Hosts hosts, Configuration& configuration) {
    return hosts == Hosts::other_hosts ? configuration.problems_elsewhere : configuration.problems;
}

void add_problem(std::vector<Problem>& problems, const std::string& where,
                 const std::string& what) {
    if (problems.size() < max_problems) problems.push_back({where, what});
}

bool lists_host(const std::string& text, const std::string& host) {
    const auto list = HostList::parse(text);
    return list && any(split(host, ' '), [&](const std::string& name) {
               return list->matches(name) || list->matches(short_name(name));
           });
}

bool starts_with_nodes(const std::vector<Word>& words) {
    return !words.empty() && words[0].key == "nodes";
}

Hosts hosts_of(const std::vector<Word>& words, const std::string& host) {
    if (words.empty()) return Hosts::this_host;
    const auto may_be_nodes = [](const Word& word) {
        return starts_with(word.key, "node") || starts_with(word.key, "host") ||
               (find_setting(word.key) == nullptr && contains(likely_keys(word.key), "nodes"));
    };
    if (!starts_with_nodes(words)) {
        // Where nodes= would stand, a word like no key may be meant for it, as "gpu*:" is.
        const bool unclear = likely_keys(words[0].key).empty() || any(words, may_be_nodes);
        return unclear ? Hosts::unclear : Hosts::this_host;
    }
    const std::string list = words[0].value.value_or("");
    if (!HostList::parse(list)) return Hosts::unclear;
    if (lists_host(list, host)) {
        return std::any_of(words.begin() + 1, words.end(), may_be_nodes) ? Hosts::unclear
                                                                         : Hosts::this_host;
    }
    // As in "nodes=n1 n2", and where two lines have run together.
    const auto adds_this_host = [&](const Word& word) {
        return word.value ? may_be_nodes(word) && lists_host(*word.value, host)
                          : lists_host(replaced(word.key, "_", "-"), host);
    };
    return any(words, adds_this_host) ? Hosts::unclear : Hosts::other_hosts;
}

void apply_line(Configuration& configuration, std::vector<Word> words, Hosts hosts,
                const std::string& where) {
    std::vector<Problem>& problems = problems_for(hosts, configuration);
    if (starts_with_nodes(words)) {
        const std::string list = words[0].value.value_or("");
        words.erase(words.begin());
        if (!HostList::parse(list)) {
            add_problem(
                problems, where,
                "nodes takes a list such as gpu[01-16],login*, not '" + excerpt(list) + "'");
        }
    }
    std::string last_key;
    for (const Word& word : words) {
        const bool valid = is_valid(word);
        if (!valid && problems.size() < max_problems) problems.push_back({where, fault_in(word)});
        if (valid && hosts == Hosts::this_host) {
            find_setting(word.key)->parse(configuration.settings, word.value.value_or(""));
            configuration.sources[word.key] = where;
            remove_where(configuration.in_doubt, [&](const auto& key) { return key == word.key; });
        } else if (hosts != Hosts::other_hosts) {
            restrain(configuration, word);
            // As in "ignore_devices=mlx5_0 mlx5_1".
            if (!word.value && last_key == "ignore_devices") {
                add_once(configuration.in_doubt, last_key);
            }
        }
        if (word.value) last_key = word.key;
    }
}

void reject_file(Configuration& configuration, const std::string& where, const std::string& why) {
    add_problem(configuration.problems, where, why);
    restrain_all(configuration);
}

void apply_file(Configuration& configuration, const std::string& path, bool optional,
                const SettingsSources& sources) {
    // A link that leads nowhere, as into a folder that is not mounted, stands for some settings.
    if (optional && !exists(path) && errno == ENOENT && read_link(path).empty()) return;
    const std::string where = printable(path);
    const auto reject = [&](const std::string& why) { reject_file(configuration, where, why); };
    const std::string distrusted = "ignored, since users other than root can write ";
    if (!exists(path)) return reject("cannot be read: " + error_text(errno));
    if (sources.only_roots_file) {
        if (!starts_with(path, "/")) return reject("ignored, since its path is not absolute");
        // Before it is opened: who can swap it for a link can have root open and quote any file.
        const std::string part = untrusted_part(path);
        if (!part.empty()) return reject(distrusted + printable(part));
    }
    const FileText file = read_file(path, max_file_bytes);
    if (file.error == EFBIG) return reject("not read, since it is larger than 1 MiB");
    if (file.error == EINVAL) return reject("not read, since it is not a regular file");
    if (file.error != 0) return reject("cannot be read: " + error_text(file.error));
    if (sources.only_roots_file && !file.only_root_writes) return reject(distrusted + where);
    apply_file_text(configuration, file.text, where, sources.names());
}

}  // namespace

bool switched_off() { return exists("/etc/ib-preflight.off"); }

void apply_file_text(Configuration& configuration, const std::string& text, const std::string& path,
                     const std::string& host) {
    if (contains(text, '\0')) {
        return reject_file(configuration, path, "has NUL bytes, as UTF-16 does; save it as UTF-8");
    }
    // A nodes= for other hosts that stands alone, or ends in a backslash, as if it led what
    // follows.
    std::string heading;
    std::size_t number = 0;
    for (const std::string& line : lines_of(text)) {
        const std::string where = path + ":" + std::to_string(++number);
        const std::vector<Word> words = words_of(line);
        Hosts hosts = hosts_of(words, host);
        if (starts_with_nodes(words)) {
            const bool leads = words.size() == 1 || trim(line).back() == '\\';
            heading = leads && hosts != Hosts::this_host ? std::to_string(number) : "";
        } else if (!words.empty() && !heading.empty()) {
            hosts = Hosts::unclear;
            add_problem(
                configuration.problems, where,
                "nodes= on line " + heading + " applies to its own line only; repeat it here");
        }
        apply_line(configuration, words, hosts, where);
        if (starts_with_nodes(words) && words.size() == 1) {
            add_problem(problems_for(hosts, configuration), where,
                        "nodes= applies to its own line only, and this line has no settings");
        }
    }
}

Configuration load_settings(const SettingsSources& sources) {
    const Hosts hosts = hosts_of(sources.arguments, sources.names());
    std::optional<std::string> named;
    std::vector<Word> arguments;
    for (const Word& word : sources.arguments) {
        if (word.key != "config" || !word.value) {
            arguments.push_back(word);
        } else if (hosts != Hosts::other_hosts) {
            named = word.value;
        }
    }

    Configuration configuration;
    if (named && hosts == Hosts::unclear) {
        restrain_all(configuration);
    } else {
        apply_file(configuration, named.value_or(sources.default_path), !named, sources);
    }
    apply_line(configuration, arguments, hosts, sources.arguments_name);

    Settings& settings = configuration.settings;
    if (settings.mode < Mode::fix && contains(configuration.in_doubt, "user_modes")) {
        // The site raises no limit, and may have meant that no user can have one raised either.
        for (const char* key : {"memlock", "nofile", "stack"}) restrain(configuration, {key, ""});
    }
    if (settings.memlock == Limit{0} && contains(configuration.in_doubt, "memlock")) {
        // Jobs need no less because nothing is raised.
        settings.min_memlock = settings.min_memlock.value_or(Settings().needed_memlock());
    }
    return configuration;
}

Configuration site_settings(const Strings& arguments) {
    return load_settings({host_name(), words_of(join(lines_of(join(arguments, " ")), " ")),
                          "plugstack.conf", true, default_settings_path,
                          environment_value("SLURMD_NODENAME")});
}

}  // namespace ibp
