#pragma once

// The option --ib-preflight, and what srun, sbatch and salloc do about it.

#include <string>

#include "slurm_api.h"

namespace ibp {

inline constexpr const char* mode_variable = "IB_PREFLIGHT";
// Where Slurm keeps the option for the steps of a job.
inline constexpr const char* inherited_option =
    "SLURM_SPANK__SLURM_SPANK_OPTION_ib_preflight_ib_preflight";

void register_option(spank_t spank);
// The option's value, in a client or on a node; empty if it was not given.
const std::string& option_value();

// In a client: the mode that the user asks for, by the option or the variable.
std::string client_mode();
bool started_in_job();
// On this client's own command line.
bool option_was_typed();

void stop_client_on_bad_mode(const Strings& arguments);

}  // namespace ibp
