// Prints how each fragment that `explain` seeks starts, for `grep -F -f`.

#include "explain/fragments.h"

#include <iostream>

#include "text/text.h"

int main() {
    for (const auto& entry : ibp::explain::fragment_table()) {
        for (const auto& fragment : entry.fragments) {
            const auto start = fragment.pattern.substr(0, fragment.pattern.find(" ... "));
            std::cout << ibp::join(ibp::split(start, '|'), "\n") << '\n';
        }
    }
}
