#include <strings.h>

#include <stdexcept>
#include <utility>

#include "explain/lines.h"
#include "explain/signatures.h"

namespace ibp::explain {
namespace {

constexpr unsigned bucket_bits = 15;

// A key is the last bytes that were read, with the bit set that tells the letter cases apart.
std::uint64_t with_byte(std::uint64_t bytes, char c) {
    return bytes << 8U | static_cast<unsigned char>(c);
}

std::uint64_t key_of(std::uint64_t bytes, std::uint64_t mask) {
    return (bytes | 0x2020202020202020U) & mask;
}

// In blocks of a fixed size, which compilers vectorise.
void lower_into(std::string& result, std::string_view line) {
    constexpr std::size_t block = 16;
    result.assign(line).append(block, '\0');
    for (char *at = result.data(), *end = at + line.size(); at < end; at += block) {
        for (std::size_t i = 0; i < block; ++i) {
            at[i] = static_cast<char>(at[i] | (at[i] >= 'A' && at[i] <= 'Z' ? ' ' : 0));
        }
    }
}

bool cuts_a_number(std::string_view line, std::size_t end) {
    return end < line.size() && is_digit(line[end - 1]) && is_digit(line[end]);
}

std::size_t bucket_of(std::uint64_t key) { return key * 0x9e3779b97f4a7c15U >> (64 - bucket_bits); }

std::vector<Strings> parts_of(std::string_view pattern) {
    const Strings parts = split(replaced(lower(pattern), " ... ", "\n"), '\n');
    return mapped(parts, [](const std::string& part) { return split(part, '|'); });
}

}  // namespace

PatternSet::PatternSet(const std::vector<std::string_view>& patterns, std::size_t min_opening)
    : min_opening_(min_opening),
      key_mask_((std::uint64_t{1} << 8 * min_opening) - 1),
      buckets_(std::size_t{1} << bucket_bits) {
    for (const std::string_view pattern : patterns) {
        const std::vector<Strings> parts = parts_of(pattern);
        for (const std::string& text : parts[0]) add_opening(text);
        patterns_.push_back({{parts.begin() + 1, parts.end()}});
        if (const std::string& last = parts.back()[0]; last.front() == '{') {
            const Strings ends = split(last.substr(1, last.size() - 2), '-');
            patterns_.back().range = {to_number<unsigned>(ends.at(0)).value_or(0),
                                      to_number<unsigned>(ends.at(1)).value_or(~0U)};
            patterns_.back().later_parts.pop_back();
        }
    }
}

void PatternSet::add_opening(const std::string& text) {
    if (text.size() < min_opening_) throw std::invalid_argument("too short to seek: " + text);
    std::uint64_t bytes = 0;
    for (const char c : text.substr(0, min_opening_)) bytes = with_byte(bytes, c);
    const std::uint64_t key = key_of(bytes, key_mask_);
    std::uint16_t& first = buckets_[bucket_of(key)];
    for (std::uint16_t i = first; i != 0; i = openings_[i].next) {
        if (openings_[i].text != text) continue;
        openings_[i].patterns.push_back(patterns_.size());
        return;
    }
    openings_.push_back({text, key, {patterns_.size()}, first});
    first = static_cast<std::uint16_t>(openings_.size() - 1);
}

const std::vector<PatternMatch>& PatternSet::find(std::string_view line) {
    matches_.clear();
    lowered_.clear();
    ++line_;
    const std::uint16_t* const buckets = buckets_.data();
    const std::uint64_t mask = key_mask_;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        bytes = with_byte(bytes, line[i]);
        const std::uint16_t first = buckets[bucket_of(key_of(bytes, mask))];
        if (first != 0 && i + 1 >= min_opening_) {
            try_bucket(first, key_of(bytes, mask), line, i + 1 - min_opening_);
        }
    }
    return matches_;
}

// Only the first place of an opening counts: what follows a later one also follows the first.
void PatternSet::try_bucket(std::uint16_t first, std::uint64_t key, std::string_view line,
                            std::size_t at) {
    for (std::uint16_t i = first; i != 0; i = openings_[i].next) {
        Opening& opening = openings_[i];
        const std::size_t size = opening.text.size();
        if (opening.key != key || opening.last_line == line_ || size > line.size() - at ||
            (line[at + size - 1] | ' ') != (opening.text.back() | ' ') ||
            strncasecmp(line.data() + at, opening.text.data(), size) != 0 ||
            cuts_a_number(line, at + size)) {
            continue;
        }
        opening.last_line = line_;
        for (const std::size_t pattern : opening.patterns) {
            if (std::exchange(patterns_[pattern].last_line, line_) == line_) continue;
            try_pattern({pattern, at, at + size, size}, line);
        }
    }
}

void PatternSet::try_pattern(PatternMatch match, std::string_view line) {
    for (const Strings& choices : patterns_[match.pattern].later_parts) {
        if (lowered_.empty()) lower_into(lowered_, line);
        const std::string_view text = lowered_;
        std::size_t end = std::string::npos;
        std::size_t size = 0;
        for (const std::string& choice : choices) {
            std::size_t at = text.find(choice, match.end);
            while (at != std::string::npos && cuts_a_number(line, at + choice.size())) {
                at = text.find(choice, at + 1);
            }
            if (at == std::string::npos || at + choice.size() >= end) continue;
            size = choice.size();
            end = at + size;
        }
        if (size == 0) return;
        match.end = end;
        match.strength += size;
    }
    if (const auto& range = patterns_[match.pattern].range) {
        const auto number = number_at_start(line.substr(match.end));
        if (!number || *number < range->first || *number > range->second) return;
    }
    matches_.push_back(match);
}

}  // namespace ibp::explain
