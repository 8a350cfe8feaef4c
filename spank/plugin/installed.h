// Our programs: beside the plugin, wherever the installed tree went, or as configured if the plugin
// was moved alone.
#pragma once

#include <string>

namespace ibp {

std::string installed_command();
std::string installed_launch();

}  // namespace ibp
