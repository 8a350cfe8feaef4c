#include "model/pci.h"

#include <fnmatch.h>

namespace ibp {

bool is_named_by(const Strings& globs, const std::string& name, const std::string& pci_address) {
    return any(globs, [&](const std::string& glob) {
        const auto matches = [&](const std::string& text) {
            return !text.empty() && fnmatch(glob.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
        };
        // Without a colon, `*0` is meant for names, and not for every card's first function.
        if (!name.empty() && !contains(glob, ':')) return matches(name);
        // lspci leaves the domain out where it is 0.
        return matches(name) || matches(pci_address) ||
               (starts_with(pci_address, "0000:") && matches(pci_address.substr(5)));
    });
}

}  // namespace ibp
