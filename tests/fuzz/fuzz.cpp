// libFuzzer's entry. PROPERTY in the environment names the parser.

#include <cstdint>
#include <cstdlib>

#include "os/identity.h"
#include "properties.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const std::string name = ibp::environment_value("PROPERTY");
    for (const ibp::Property& property : ibp::properties()) {
        if (property.name != name) continue;
        property.check({data, size});
        // Also as a choice of pieces, which gets past the syntax far sooner.
        std::string text;
        for (std::size_t i = 0; i < std::min<std::size_t>(size, 64); ++i) {
            text += property.pieces[static_cast<std::uint8_t>(data[i]) % property.pieces.size()];
        }
        property.check(text);
        return 0;
    }
    std::abort();
}
