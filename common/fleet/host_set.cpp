#include "fleet/host_set.h"

#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {

void HostSet::add(const std::string& name) {
    const bool is_new = names_.insert(lower(name)).second;
    if (is_new && contains(name, '.')) ++full_names_[lower(short_name(name))];
}

bool HostSet::has(const std::string& name) const {
    return has_exactly(name) || has_exactly(short_name(name)) || full_names_.count(lower(name)) > 0;
}

bool HostSet::several_share(const std::string& short_form) const {
    const auto found = full_names_.find(lower(short_form));
    return found != full_names_.end() && found->second > 1;
}

std::optional<Strings> names_in(const std::string& hostlist, std::size_t max) {
    if (hostlist.empty()) return Strings();
    const auto list = HostList::parse(hostlist);
    return list && !contains(hostlist, '*') ? list->expand(max) : Strings{excerpt(hostlist)};
}

std::string shape_of(const std::string& host) {
    std::string shape;
    for (const char c : lower(short_name(host))) {
        if (!contains(decimal_digits, c)) {
            shape += c;
        } else if (shape.empty() || shape.back() != '#') {
            shape += '#';
        }
    }
    return shape;
}

}  // namespace ibp
