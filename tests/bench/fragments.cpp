// Prints how each fragment that `explain` seeks starts, for `grep -F -f`.

#include <iostream>

#include "explain/signatures.h"

int main() {
    for (const auto& entry : ibp::explain::fragment_table()) {
        for (const auto& fragment : entry.fragments) {
            const auto start = fragment.pattern.substr(0, fragment.pattern.find(" ... "));
            std::cout << ibp::join(ibp::split(start, '|'), "\n") << '\n';
        }
    }
}
