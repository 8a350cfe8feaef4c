#include "summary/splicer.h"

#include <stdexcept>

#include "os/text.h"

namespace ibp {
namespace {

// srun's pieces have 1,024 bytes, so a shorter line either ends a report or is no part of one.
constexpr std::size_t least_piece = 1000;
constexpr std::size_t most_partial_bytes = 64 << 20;
constexpr std::string_view report_start = R"({"schema")";

// Takes "n17: " or " 3: " off the front of a line.
std::string take_label(std::string_view& line) {
    const std::size_t end = line.substr(0, 300).find(": ");
    if (end == std::string_view::npos) return "";
    const std::string_view label = trim(line.substr(0, end));
    if (label.empty() || only(label, " ._-@") != label) return "";
    line.remove_prefix(end + 2);
    return std::string(label);
}

}  // namespace

std::size_t Splicer::Nesting::scan(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (in_string) {
            in_string = escaped || c != '"';
            escaped = !escaped && c == '\\';
        } else if (c == '"') {
            in_string = true;
        } else if ((c == '{' || c == '[') && ++depth > most_depth) {
            throw std::length_error("JSON is nested more than " + std::to_string(most_depth) +
                                    " deep");
        } else if ((c == '}' || c == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return text.size();
}

void Splicer::feed(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::size_t end = std::min(bytes.find('\n'), bytes.size());
        line_.append(bytes.substr(0, end));
        if (line_.size() > most_line_bytes) throw std::length_error("a line is longer than 1 MiB");
        if (end == bytes.size()) return;
        take_line(line_);
        line_.clear();
        bytes.remove_prefix(end + 1);
    }
}

void Splicer::end_of_file() {
    take_line(line_);
    line_.clear();
    while (!partials_.empty()) release(std::string(partials_.begin()->first));
}

void Splicer::release(const std::string& label) {
    const auto partial = partials_.extract(label);
    if (!partial) return;
    partial_bytes_ -= partial.mapped().text.size();
    sink_(partial.mapped().text, label);
}

void Splicer::take_line(std::string_view line) {
    if (starts_with(line, "\ufeff")) line.remove_prefix(3);
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    const std::string label = take_label(line);

    while (!trim(line).empty()) {
        // A report can follow a prompt, a banner without a newline, or one that was cut short.
        const std::size_t start = line.find(report_start);
        const std::string_view body = trim(line);
        const bool opens = body == "{" || starts_with(body, "{\"");
        if (start == 0 || (opens && partials_.count(label) == 0)) {
            release(label);
            partials_[label].indented = body == "{";
            line.remove_prefix(line.find('{'));
        }
        const std::string_view piece = line.substr(0, line.find(report_start, 1));
        const auto partial = partials_.find(label);
        Nesting nesting = partial == partials_.end() ? Nesting() : partial->second.nesting;
        const std::size_t size = partial == partials_.end() ? 0 : nesting.scan(piece);
        if (size == 0 || !(nesting.depth == 0 || size >= least_piece ||
                           partial->second.text.empty() || partial->second.indented)) {
            ++skipped_;
            line.remove_prefix(piece.size());
            continue;
        }

        partial->second.text.append(piece.substr(0, size));
        partial->second.nesting = nesting;
        partial_bytes_ += size;
        if (partial->second.text.size() > most_line_bytes)
            throw std::length_error("a report is longer than 1 MiB");
        if (partial_bytes_ > most_partial_bytes)
            throw std::length_error("unfinished reports fill more than 64 MiB");
        if (nesting.depth == 0) release(label);
        line.remove_prefix(size);
    }
}

}  // namespace ibp
