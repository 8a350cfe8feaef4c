#pragma once

// All that is sought in a log: the signatures of faults, and the markers that give them their
// context.

#include "model/codes.h"

namespace ibp::explain {

struct PatternMatch {
    std::size_t pattern;   // its place in the list
    std::size_t start;     // in the line
    std::size_t end;       // of its last part
    std::size_t strength;  // how many bytes its parts matched
};

// Finds many patterns in one pass over a line. "a|b ... c" is a or b, and later c, in any letter
// case. A line costs little unless it has the opening part of a pattern, so that part should be
// the rarest. A part that ends in a digit matches only a whole number, and a last part such as
// "{2-9}" or "{2-}" is the range of the number that comes next.
class PatternSet {
public:
    // Throws std::invalid_argument for an opening that is too short.
    PatternSet(const std::vector<std::string_view>& patterns, std::size_t min_opening);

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
        std::optional<std::pair<unsigned, unsigned>> range = {};
        std::uint64_t last_line = 0;
    };

    void add_opening(const std::string& text);
    void try_bucket(std::uint16_t first, std::uint64_t key, std::string_view line, std::size_t at);
    void try_pattern(PatternMatch match, std::string_view line);

    std::size_t min_opening_;
    std::uint64_t key_mask_;
    std::vector<std::uint16_t> buckets_;
    std::vector<Opening> openings_{1};
    std::vector<PatternTail> patterns_;
    std::vector<PatternMatch> matches_;
    std::string lowered_;  // empty until a pattern needs it
    std::uint64_t line_ = 0;
};

// How much it says when a job's log has a fragment.
enum class Weight {
    error,      // a cause by itself
    warning,    // the library goes on, so it is no cause of a job that failed for its own reasons
    fallback,   // the job runs without the feature, as healthy jobs on nodes that lack it also do
    effect,     // a failure that does not say why: any error explains it
    silence,    // a peer did not answer, which a dead rank also explains
    complaint,  // an effect that jobs also outlive, so no cause if the job ended of something else
    unknown,    // the same for any words of failure, beside words that only RDMA has
    hint,       // never a cause, but it decides for this code where a line fits several
};

// What a line tells beyond its code. Where a part of the advice is empty, the code's own holds.
struct Meaning {
    constexpr Meaning(const char* codes = "", const char* words = "", const char* by = "",
                      const char* remedy = "")
        : also(codes), message(words), who(by), fix(remedy) {}

    // The other codes that the line fits, likeliest first. For a hint, the only codes that it can
    // overrule, if there are any.
    std::string_view also;
    std::string_view message, who, fix;
    bool is_undecided = false;  // the line alone favours none of its codes
};

// What another library prints for a fault. Letter case makes no difference.
struct Fragment {
    std::string_view pattern;  // parts of one line: "this ... then that|or that"
    Weight weight = Weight::error;
    Meaning meaning = {};
};

// A fragment with its code. One without a pattern is a finding that ib-preflight itself wrote.
struct Signature : Fragment {
    Code code;
    std::vector<Code> also = {};

    bool is_our_own() const { return pattern.empty(); }
    bool fits(Code other) const { return code == other || contains(also, other); }
};

// The fragments come first.
const std::vector<Signature>& signatures();
std::size_t signature_of_our_own(Code code, Weight weight);

// What a marker says of its line.
enum class LineKind {
    // How a job ends without a fault of RDMA, from the most telling to the least.
    died,          // never the result of a network fault, wherever in the log it stands
    crashed,       // the program's own failure, if no library had failed before it
    ended,         // a rank is gone, which is also how a job ends after any fault
    stalled,       // the job was too slow, or hung
    failed,        // in a way that names no RDMA
    memory_fault,  // a crash that a library can cause too
    own_bug,       // one that it cannot
    requeued,      // by us, so what follows is another run
    // An error that has the same words on Ethernet, and that many jobs outlive.
    ambiguous,
    // What the job ran on.
    uses_ethernet,
    uses_rdma,
    uses_gpudirect,
    expects_rdma,
    within_node,
    between_nodes,
    uses_roce,
    takes_first_gid,
    names_network,
    // Lines to take a name from.
    own_address,
    host_field,
    peer_field,
    end_of_message,
    our_text,
    our_json,  // the first key of a report
    // What else is on such a line does not count.
    harmless,
    relayed,  // an exception that only passes on a library's failure
};

struct Marker {
    LineKind kind;
    std::string_view pattern;
    std::string_view meaning = {};  // completes "line 7 shows ..."
};

const std::vector<Marker>& markers();

// Those of the markers, and then those of the fragments.
PatternSet& all_patterns();

// Whether the words of failure at `at` are about RDMA, and none that healthy jobs print.
bool is_rdma_failure(std::string_view line, std::size_t at);

}  // namespace ibp::explain
