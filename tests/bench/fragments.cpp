// Prints how each fragment of the table of codes starts, for `grep -F -f`.

#include <iostream>

#include "model/codes.h"
#include "text/text.h"

int main() {
    for (const ibp::CodeEntry& entry : ibp::code_table()) {
        for (const ibp::Fragment& fragment : entry.fragments) {
            const auto start = fragment.pattern.substr(0, fragment.pattern.find(" ... "));
            std::cout << ibp::join(ibp::split(start, '|'), "\n") << '\n';
        }
    }
}
