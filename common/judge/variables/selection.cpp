#include "judge/variables/selection.h"

#include <cstdlib>

namespace ibp {
namespace {

// UCX's own limit, and ours where a library has none.
constexpr std::size_t max_list_items = 128;

Selection split_list(std::string_view value, char separator, std::size_t most) {
    Selection list;
    for (std::string& item : split(value, separator)) {
        if (item.empty() || item[0] == ':' || list.unread.size() == max_list_items) continue;
        (list.items.size() < most ? list.items : list.unread).push_back(std::move(item));
    }
    return list;
}

bool take_sign(std::string_view& value, std::string_view sign) {
    const bool present = starts_with(value, sign);
    value.remove_prefix(present ? 1 : 0);
    return present;
}

Selection nccl_list(std::string_view value, std::size_t most) {
    const bool excludes = take_sign(value, "^");
    const bool exact = take_sign(value, "=");
    Selection list = split_list(value, ',', most);
    list.match = exact ? Selection::Match::whole_name : Selection::Match::prefix;
    list.excludes = excludes;
    list.everything = list.items.empty();
    return list;
}

// An item may hold one range: "mlx5_[0-3]:1".
bool ucx_spells(const std::string& item, const std::string& name) {
    const std::size_t open = item.find('[');
    const std::size_t close = item.find(']');
    if (close == std::string::npos || open > close) return item == name;
    const std::string before = item.substr(0, open);
    const std::string after = item.substr(close + 1);
    if (name.size() <= before.size() + after.size()) return false;
    const auto number = to_number(name.substr(open, name.size() - before.size() - after.size()));
    const Strings bounds = split(item.substr(open + 1, close - open - 1), '-');
    const auto first = to_number(bounds.front());
    const auto last = to_number(bounds.back());
    return number && first && last && bounds.size() == 2 && *first <= *number && *number <= *last &&
           name == before + std::to_string(*number) + after;
}

}  // namespace

bool Selection::matches(const std::string& item, const std::string& device, int number) const {
    const Strings parts = split(item, ':');
    if (match == Match::as_ucx) {
        return ucx_spells(number == 0 ? parts[0] : item, device) ||
               ucx_spells(item, device + ":" + std::to_string(number));
    }
    const bool any_port = parts.size() < 2 || parts[1].empty() || number == 0;
    return (any_port || std::strtol(parts[1].c_str(), nullptr, 10) == number) &&
           (match == Match::prefix ? starts_with(device, parts[0]) : device == parts[0]);
}

bool Selection::picks(const std::string& device, int number) const {
    const auto names_it = [&](const std::string& item) { return matches(item, device, number); };
    return excludes != (everything || any(items, names_it));
}

std::string without_strays(const std::string& item) {
    constexpr const char* strays = "^= \"'";
    const std::string rest = item.substr(std::min(item.find_first_not_of(strays), item.size()));
    return rest.substr(0, rest.find_first_of(strays));
}

Selection names_between(char separator, std::string_view value) {
    return split_list(value, separator, max_list_items);
}

Selection plain_list(std::string_view value) {
    const bool excludes = take_sign(value, "^");
    Selection list = names_between(',', value);
    list.excludes = excludes;
    list.everything = !excludes && value.empty();
    return list;
}

Selection nccl_devices(std::string_view value) { return nccl_list(value, 32); }

Selection nccl_interfaces(std::string_view value) { return nccl_list(value, 16); }

Selection ucx_devices(std::string_view value) {
    Selection list = plain_list(value);
    list.match = Selection::Match::as_ucx;
    if (!contains(list.items, "all")) return list;
    list.items = list.unread = {};
    list.excludes = false;
    list.everything = true;
    return list;
}

}  // namespace ibp
