#pragma once

#include <string>

namespace ibp {

// This host's name as the kernel has it, which may be fully qualified.
std::string host_name();
std::string short_name(const std::string& host);
// Empty if it is not set.
std::string environment_value(const char* name);

}  // namespace ibp
