#pragma once

#include <array>

namespace ibp {

// How far the probe tries each adapter.
enum class Depth { none, quick, full };
inline auto words_for(Depth /*unused*/) { return std::array{"none", "quick", "full"}; }

}  // namespace ibp
