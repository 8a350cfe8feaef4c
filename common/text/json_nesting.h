#pragma once

#include <algorithm>
#include <string_view>

namespace ibp {

// Follows brackets and strings, to tell where a JSON object ends without parsing it.
struct JsonNesting {
    static constexpr int max_depth = 64;

    int depth = 0;
    int deepest = 0;
    bool in_string = false;
    bool escaped = false;

    // How much of `text`, which is the object's next piece, belongs to it.
    std::size_t scan(std::string_view text) {
        for (std::size_t at = 0; at < text.size(); ++at) {
            const char c = text[at];
            if (in_string) {
                in_string = escaped || c != '"';
                escaped = !escaped && c == '\\';
            } else if (c == '"') {
                in_string = true;
            } else if (c == '{' || c == '[') {
                deepest = std::max(deepest, ++depth);
            } else if ((c == '}' || c == ']') && --depth == 0) {
                return at + 1;
            }
        }
        return text.size();
    }
};

}  // namespace ibp
