// From names to a host list.

#include <map>
#include <set>

#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::uint64_t max_slurm_range = 65536;

// Ordered by width first, so that 08, 09 and 10 follow each other, as do 8, 9 and 10.
using Numbers = std::set<std::pair<std::size_t, std::uint64_t>>;

std::string fold_numbers(const Numbers& numbers, std::uint64_t max_range) {
    Strings runs;
    for (auto it = numbers.begin(); it != numbers.end();) {
        const auto [width, first] = *it;
        std::uint64_t last = first;
        while (++it != numbers.end() && last - first + 1 < max_range &&
               padded(it->second, it->first) == padded(last + 1, width)) {
            ++last;
        }
        runs.push_back(padded(first, width) + (last > first ? "-" + padded(last, width) : ""));
    }
    return numbers.size() == 1 ? runs[0] : "[" + join(runs, ",") + "]";
}

std::string fold(const Strings& hosts, bool for_slurm) {
    // Each round folds the last number of what is unfolded, among names that agree in all else.
    using Name = std::pair<std::string, std::string>;  // the unfolded start, and the folded end
    auto names = mapped(hosts, [](const std::string& host) { return Name(host, ""); });
    std::set<std::string> folded;
    const std::uint64_t max_range = for_slurm ? max_slurm_range : UINT64_MAX;
    while (!names.empty()) {
        std::map<Name, Numbers> numbered;
        for (const auto& [start, end] : names) {
            const std::size_t after = start.find_last_of(decimal_digits) + 1;
            const std::size_t stem = start.substr(0, after).find_last_not_of(decimal_digits) + 1;
            const auto number = host_number(start.substr(stem, after - stem));
            // Slurm takes a range only at the end of a name.
            if (number && (!for_slurm || (after == start.size() && end.empty()))) {
                numbered[{start.substr(0, stem), start.substr(after) + end}].emplace(after - stem,
                                                                                     *number);
            } else {
                folded.insert(start + end);
            }
        }
        names.clear();
        for (const auto& [name, numbers] : numbered) {
            names.emplace_back(name.first, fold_numbers(numbers, max_range) + name.second);
        }
    }
    return join({folded.begin(), folded.end()}, ",");
}

}  // namespace

std::string fold_hosts(const Strings& hosts) { return fold(hosts, true); }
std::string fold_hosts_for_people(const Strings& hosts) { return fold(hosts, false); }

}  // namespace ibp
