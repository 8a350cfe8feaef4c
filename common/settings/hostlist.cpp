#include "settings/hostlist.h"

namespace ibp {

std::string padded(std::uint64_t number, std::size_t width) {
    const std::string digits = std::to_string(number);
    return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::optional<std::uint64_t> host_number(std::string_view digits) {
    constexpr std::size_t max_digits = 18;
    return digits.size() <= max_digits ? to_number<std::uint64_t>(digits) : std::nullopt;
}

std::vector<HostList::Range> HostList::parse_ranges(std::string_view text) {
    std::vector<Range> ranges;
    for (const std::string& item : split(text, ',')) {
        const Strings ends = split(item, '-');
        const auto first = host_number(trim(ends.front()));
        const auto last = host_number(trim(ends.back()));
        if (ends.size() > 2 || !first || !last || *first > *last) return {};
        ranges.push_back({*first, *last, trim(ends.front()).size()});
    }
    return ranges;
}

std::optional<HostList> HostList::parse(std::string_view text) {
    HostList list;
    Pattern pattern;
    const auto end_pattern = [&] {
        if (!pattern.empty()) list.patterns_.push_back(std::move(pattern));
        pattern.clear();
    };
    while (!text.empty()) {
        std::size_t size = 1;
        if (text[0] == ',' || text[0] == ' ') {
            end_pattern();
        } else if (text[0] == '*') {
            pattern.push_back({"*", {}});
        } else if (text[0] == '[') {
            size = text.find(']') + 1;
            if (size == 0) return std::nullopt;
            pattern.push_back({"", parse_ranges(text.substr(1, size - 2))});
            if (pattern.back().ranges.empty()) return std::nullopt;
        } else {
            const std::string_view literal = text.substr(0, text.find_first_of(", *["));
            if (keep_characters(literal, "._-") != literal) return std::nullopt;
            pattern.push_back({std::string(literal), {}});
            size = literal.size();
        }
        text.remove_prefix(size);
    }
    end_pattern();
    if (list.patterns_.empty()) return std::nullopt;
    return list;
}

bool HostList::Part::matches(std::string_view text) const {
    if (ranges.empty()) {
        return literal == "*" || (literal.size() == text.size() && lower(literal) == lower(text));
    }
    const auto number = host_number(text);
    return number && any(ranges, [&](const Range& range) {
               return *number >= range.first && *number <= range.last &&
                      padded(*number, range.width) == text;
           });
}

bool HostList::matches(std::string_view host) const {
    return any(patterns_, [&](const Pattern& pattern) {
        // Every length of `host` that the parts so far can cover; so nothing is tried twice.
        std::vector<std::size_t> covered{0};
        for (const Part& part : pattern) {
            if (covered.empty()) return false;
            std::vector<std::size_t> next;
            for (std::size_t end = covered.front(); end <= host.size(); ++end) {
                const auto reaches_end = [&](std::size_t start) {
                    return start <= end && part.matches(host.substr(start, end - start));
                };
                if (any(covered, reaches_end)) next.push_back(end);
            }
            covered = std::move(next);
        }
        return contains(covered, host.size());
    });
}

std::optional<Strings> HostList::expand(std::size_t most) const {
    Strings hosts;
    for (const Pattern& pattern : patterns_) {
        Strings names{""};
        for (const Part& part : pattern) {
            if (part.literal == "*") return std::nullopt;
            Strings longer;
            for (const std::string& name : names) {
                if (part.ranges.empty()) longer.push_back(name + part.literal);
                for (const Range& range : part.ranges) {
                    if (hosts.size() + longer.size() + range.last - range.first >= most) {
                        return std::nullopt;
                    }
                    for (std::uint64_t number = range.first; number <= range.last; ++number) {
                        longer.push_back(name + padded(number, range.width));
                    }
                }
            }
            names = std::move(longer);
        }
        extend(hosts, names);
    }
    return hosts;
}

Strings hosts_in(std::string_view list) {
    const auto hosts = HostList::parse(list);
    return hosts ? hosts->expand(1 << 20).value_or(Strings()) : Strings();
}

}  // namespace ibp
