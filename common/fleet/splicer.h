#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fleet/sweep.h"

namespace ibp {

// Finds JSON reports in what srun -l, clush or pdsh printed: it takes off their labels and joins
// the pieces that srun cuts a long line into. The sweep gets each report, whole or cut short, and
// each other line.
class Splicer {
public:
    explicit Splicer(Sweep& sweep) : sweep_(sweep) {}

    // Any bytes, in pieces of any size. Throws std::length_error past the limits.
    void feed(std::string_view bytes);
    void end_of_file();

private:
    // Follows brackets and strings, to tell where an object ends without parsing it.
    struct Nesting {
        int depth = 0;
        int deepest = 0;
        bool in_string = false;
        bool escaped = false;

        // How much of `text` belongs to the object.
        std::size_t scan(std::string_view text);
    };
    struct Partial {
        std::string text;
        Nesting nesting;
        // Of its first brace, if it comes in many short lines, as `jq .` writes it.
        std::optional<std::size_t> indent;
    };

    void take_line(std::string_view line, bool whole);
    void notice_new_report(const std::string& label, std::string_view line);
    void take_text(const std::string& label, std::string_view text);
    // Tells how much of it belongs to the report that is under way with this label.
    std::size_t take_piece(const std::string& label, std::string_view piece);
    void release(const std::string& label);

    Sweep& sweep_;
    std::string line_;
    std::optional<std::string> label_;  // of a long line whose start has been taken
    std::map<std::string, Partial> partials_;
    std::size_t partial_bytes_ = 0;
};

}  // namespace ibp
