#pragma once

#include <array>
#include <cstdint>
#include <string>

extern "C" {
#include <slurm/spank.h>
}

#include "os/identity.h"
#include "settings/load.h"

namespace ibp {

// A variable of the job's environment, which is the user's word. Empty if it is not set.
inline std::string job_variable(spank_t spank, const std::string& name) {
    std::array<char, 256> value{};
    spank_getenv(spank, name.c_str(), value.data(), value.size() - 1);
    return value.data();
}

inline std::uint32_t job_number(spank_t spank, spank_item_t item) {
    std::uint32_t number = 0;
    return spank_get_item(spank, item, &number) == ESPANK_SUCCESS ? number : 0;
}

inline Configuration site_settings(const Strings& arguments) {
    return load_settings(
        {host_name(), words_of(join(lines_of(join(arguments, " ")), " ")), "plugstack.conf"});
}

}  // namespace ibp
