#include "os/identity.h"

#include <sys/utsname.h>

#include <cstdlib>

namespace ibp {
std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string short_name(const std::string& host) { return host.substr(0, host.find('.')); }

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace ibp
