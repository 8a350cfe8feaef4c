// Prints how each fragment that `explain` seeks starts, for `grep -F -f`.

#include <iostream>

#include "explain/signatures.h"

int main() {
    for (const auto& signature : ibp::explain::signatures()) {
        if (signature.is_our_own()) continue;
        const auto start = signature.pattern.substr(0, signature.pattern.find(" ... "));
        std::cout << ibp::join(ibp::split(start, '|'), "\n") << '\n';
    }
}
