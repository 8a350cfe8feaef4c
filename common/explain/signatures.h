#pragma once

// All that is sought in a log: the signatures of faults, and the markers that give them their
// context.

#include <string_view>
#include <vector>

#include "explain/fragments.h"
#include "explain/patterns.h"
#include "text/text.h"

namespace ibp::explain {

// A fragment with its code, or a finding that ib-preflight itself wrote into the log.
struct Signature {
    Code code;
    Weight weight;
    std::vector<Code> also = {};
    std::string_view pattern = {};  // empty for a finding of our own

    bool is_our_own() const { return pattern.empty(); }
    bool fits(Code other) const { return code == other || contains(also, other); }
};

// The fragments come first.
const std::vector<Signature>& signatures();
std::size_t signature_of_our_own(Code code, Weight weight);

// What a marker says of its line.
enum class LineKind {
    // How a job ends without a fault of RDMA, from the most telling to the least.
    died,     // never the result of a network fault, wherever in the log it stands
    crashed,  // the program's own failure, if no library had failed before it
    ended,    // a rank is gone, which is also how a job ends after any fault
    stalled,  // the job was too slow, or hung
    failed,   // in a way that names no RDMA
    // An error that has the same words on Ethernet, and that many jobs outlive.
    ambiguous,
    // What the job ran on.
    uses_ethernet,
    uses_rdma,
    uses_gpudirect,
    expects_rdma,
    within_node,
    between_nodes,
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

}  // namespace ibp::explain
