#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "text/text.h"

namespace ibp {

// A set of host names, in which letter case makes no difference.
class HostSet {
public:
    void add(const std::string& name);

    bool has_exactly(const std::string& name) const { return names_.count(lower(name)) > 0; }
    // A short name and a full one can be the same host; two full ones cannot.
    bool has(const std::string& name) const;
    // As n1.a.example and n1.b.example do. Their short name is then neither's.
    bool several_share(const std::string& short_form) const;

private:
    std::unordered_set<std::string> names_;
    std::unordered_map<std::string, int> full_names_;  // how many, by their short name
};

// Nothing if there are more than `max`. What is no host list, such as one that was cut short,
// stands for itself.
std::optional<Strings> names_in(const std::string& hostlist, std::size_t max);

// The same for hosts whose short names differ only in digits.
std::string shape_of(const std::string& host);

}  // namespace ibp
