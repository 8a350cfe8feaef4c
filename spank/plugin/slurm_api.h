#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <string>

extern "C" {
#include <slurm/spank.h>
}

#include "os/identity.h"
#include "settings/load.h"

namespace ibp {

// The job's environment, which is the user's word. In srun it is srun's own.
inline char** job_environment(spank_t spank) {
    if (spank_remote(spank) != 1) return environ;
    char** entries = nullptr;
    return spank_get_item(spank, S_JOB_ENV, &entries) == ESPANK_SUCCESS ? entries : nullptr;
}

// Empty if it is not set. spank_getenv would cut the value to the size of a buffer.
inline std::string job_variable(spank_t spank, const std::string& name) {
    const std::string start = name + "=";
    for (char** entry = job_environment(spank); entry != nullptr && *entry != nullptr; ++entry) {
        if (std::strncmp(*entry, start.c_str(), start.size()) == 0) return *entry + start.size();
    }
    return "";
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
