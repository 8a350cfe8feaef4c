#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fleet/sweep.h"
#include "text/json_nesting.h"

namespace ibp {

// Finds the JSON objects in what srun -l, clush or pdsh printed, in three steps:
//
//  1. `feed` cuts the bytes into lines.
//  2. `take_line` takes off a line's label, such as "n17: ", and passes on a system log's line.
//  3. `take_text` adds the rest to the object that is open under that label, since srun cuts long
//     lines into pieces and mixes those of different tasks.
//
// The sweep gets each object, whole or cut short, and each line that is part of none.
class ReportAssembler {
public:
    explicit ReportAssembler(Sweep& sweep) : sweep_(sweep) {}

    // Any bytes, in pieces of any size. Throws std::length_error past the limits.
    void feed(std::string_view bytes);
    void end_of_file();

private:
    struct OpenObject {
        std::string text;
        JsonNesting nesting;
        // Of its first brace, if it comes in many short lines, as `jq .` writes it.
        std::optional<std::size_t> indent;
    };

    void take_line(std::string_view line, bool whole);
    void close_if_another_starts(const std::string& label, std::string_view line);
    void take_text(const std::string& label, std::string_view text);
    // Tells how much of the piece belongs to the object that is open under this label.
    std::size_t extend_object(const std::string& label, std::string_view piece);
    void close_object(const std::string& label);

    Sweep& sweep_;
    std::string line_;
    std::optional<std::string> long_line_label_;  // if the start of the line has been taken
    std::map<std::string, OpenObject> open_;      // by label
    std::size_t open_bytes_ = 0;
};

}  // namespace ibp
