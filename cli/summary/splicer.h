#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace ibp {

// Finds JSON reports in what srun -l, clush or pdsh printed: it strips their labels, joins the
// pieces that srun cuts a long line into, and passes over all other lines.
class Splicer {
public:
    // Gets each report, whole or cut short, with the label that it came under.
    using Sink = std::function<void(const std::string& text, const std::string& label)>;

    explicit Splicer(Sink sink) : sink_(std::move(sink)) {}

    // Any bytes, in pieces of any size. Throws std::length_error past the limits.
    void feed(std::string_view bytes);
    void end_of_file();

    std::size_t skipped_lines() const { return skipped_; }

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
        bool indented = false;  // as `jq .` writes it, in many short lines
    };

    void take_line(std::string_view line);
    // Tells how much of it belongs to the report that is under way with this label.
    std::size_t take_piece(const std::string& label, std::string_view piece);
    void release(const std::string& label);

    Sink sink_;
    std::string line_;
    std::map<std::string, Partial> partials_;
    std::size_t partial_bytes_ = 0;
    std::size_t skipped_ = 0;
};

}  // namespace ibp
