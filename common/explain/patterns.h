#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/text.h"

namespace ibp::explain {

struct PatternMatch {
    std::size_t pattern;   // its place in the list
    std::size_t start;     // in the line
    std::size_t end;       // of its last part
    std::size_t strength;  // how many bytes its parts matched
};

// Finds many patterns in one pass over a line. "a|b ... c" is a or b, and later c, in any letter
// case. A line costs little unless it has the opening part of a pattern, so that part should be
// the rarest.
class PatternSet {
public:
    static constexpr std::size_t min_opening = 6;

    // Throws std::invalid_argument for an opening that is too short.
    explicit PatternSet(const std::vector<std::string_view>& patterns);

    // Each pattern that the line has, once. Valid until the next call.
    const std::vector<PatternMatch>& find(std::string_view line);

private:
    struct Opening {
        std::string text;
        std::uint64_t key;
        std::vector<std::size_t> patterns;
        std::uint16_t next;  // in the same bucket; 0 ends the chain
        std::uint64_t last_line = 0;
    };
    struct PatternTail {
        std::vector<Strings> later_parts;
        std::uint64_t last_line = 0;
    };

    void add_opening(const std::string& text);
    void try_bucket(std::uint16_t first, std::uint64_t key, std::string_view line, std::size_t at);
    void try_pattern(PatternMatch match, std::string_view line);

    std::vector<std::uint16_t> buckets_;
    std::vector<Opening> openings_{1};
    std::vector<PatternTail> patterns_;
    std::vector<PatternMatch> matches_;
    std::string lowered_;  // empty until a pattern needs it
    std::uint64_t line_ = 0;
};

}  // namespace ibp::explain
