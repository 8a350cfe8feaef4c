// The option --ib-preflight.
#pragma once

#include "slurm_api.h"

namespace ibp {

inline constexpr const char* mode_variable = "IB_PREFLIGHT";
// Where Slurm keeps the option for the steps of a job.
inline constexpr const char* inherited_option =
    "SLURM_SPANK__SLURM_SPANK_OPTION_ib_preflight_ib_preflight";

struct ModeOption {
    std::string given;  // in a client or on a node; empty if it was not
    // What a client's environment held before Slurm wrote into it.
    std::string inherited;
    bool in_job = false;
};

inline ModeOption mode_option;

void register_option(spank_t spank);

}  // namespace ibp
