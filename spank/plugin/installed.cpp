#include "installed.h"

#include <dlfcn.h>

#include "launch/launch.h"

namespace ibp {
namespace {

std::string beside_plugin(const char* relative, const char* configured) {
    static const int in_plugin = 0;
    Dl_info self{};
    dladdr(&in_plugin, &self);
    return installed_program(self.dli_fname != nullptr ? self.dli_fname : "", relative, configured);
}

}  // namespace

std::string installed_command() { return beside_plugin(IBP_COMMAND_FROM_PLUGIN, IBP_COMMAND); }
std::string installed_launch() { return beside_plugin(IBP_LAUNCH_FROM_PLUGIN, IBP_LAUNCH); }

}  // namespace ibp
