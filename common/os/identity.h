// This host's name, and this process's environment.
#pragma once

#include <sys/utsname.h>
#include <unistd.h>

#include <map>

#include "text/text.h"

namespace ibp {

// As the kernel has it, which may be fully qualified.
inline std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

inline std::string short_name(const std::string& host) { return host.substr(0, host.find('.')); }

// Empty if it is not set. Of two with one name the first counts, as for getenv.
inline std::string environment_value(const std::string& name, char** entries = environ) {
    for (const std::string start = name + "="; entries != nullptr && *entries != nullptr;
         ++entries) {
        if (starts_with(*entries, start)) return *entries + start.size();
    }
    return "";
}

inline bool has_variable(const std::string& name) { return !environment_value(name).empty(); }
inline void set_variable(const std::string& name, const std::string& value) {
    setenv(name.c_str(), value.c_str(), 1);
}

// Those that pass a test of their names.
template <class Test>
auto variables_where(const Test& test, char** entries = environ) {
    std::map<std::string, std::string> found;
    for (; entries != nullptr && *entries != nullptr; ++entries) {
        const std::string_view entry = *entries;
        const std::string_view name = entry.substr(0, entry.find('='));
        if (name != entry && test(name)) found.emplace(name, entry.substr(name.size() + 1));
    }
    return found;
}

// The same, as NAME=VALUE.
template <class Test>
Strings entries_where(const Test& test, char** entries = environ) {
    return mapped(variables_where(test, entries),
                  [](const auto& one) { return one.first + "=" + one.second; });
}

template <class Test>
void keep_only_variables(const Test& test) {
    const auto kept = variables_where(test);
    clearenv();
    for (const auto& [name, value] : kept) set_variable(name, value);
}

}  // namespace ibp
