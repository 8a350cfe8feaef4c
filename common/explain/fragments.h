// The messages of other libraries by which `explain` knows each code.
#pragma once

#include <string_view>
#include <vector>

#include "model/codes.h"

namespace ibp::explain {

// How much it says when a job's log has a fragment.
enum class Weight {
    error,     // a cause by itself
    warning,   // the library goes on, so it is no cause of a job that failed for its own reasons
    fallback,  // the job runs without the feature, as healthy jobs on nodes that lack it also do
    effect,    // a failure that does not say why: any error explains it
    silence,   // a peer did not answer, which a dead rank also explains
    hint,      // never a cause, but it decides for this code where a line fits several
};

// What another library prints for a fault. Letter case makes no difference.
struct Fragment {
    std::string_view pattern;  // parts of one line: "this ... then that|or that"
    Weight weight = Weight::error;
    std::string_view also = {};  // the other codes that it fits, likeliest first
};

struct CodeFragments {
    Code code;
    std::vector<Fragment> fragments;
};

const std::vector<CodeFragments>& fragment_table();

}  // namespace ibp::explain
