#pragma once

#include "model/keys.h"

namespace ibp {

// How far the probe tries each adapter.
IBP_ENUM(Depth, none, quick, full)

}  // namespace ibp
