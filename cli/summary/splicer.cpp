#include "summary/splicer.h"

#include <stdexcept>

#include "text/text.h"

namespace ibp {
namespace {

// srun's pieces have 1,024 bytes, so a shorter line either ends a report or is no part of one.
constexpr std::size_t least_piece = 1000;
constexpr std::size_t most_line_bytes = 1 << 20;
constexpr int most_depth = 64;
constexpr std::size_t most_partial_bytes = 64 << 20;
constexpr std::string_view report_start = R"({"schema")";

void refuse_if(bool past_limit, const char* what) {
    if (past_limit) throw std::length_error(what);
}

// Takes "n17: " or " 3: " off the front of a line.
std::string take_label(std::string_view& line) {
    const std::size_t end = line.substr(0, 300).find(": ");
    if (end == std::string_view::npos) return "";
    const std::string_view label = trim(line.substr(0, end));
    if (label.empty() || keep_characters(label, " ._-@") != label) return "";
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
        } else if (c == '{' || c == '[') {
            deepest = std::max(deepest, ++depth);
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
        refuse_if(line_.size() > most_line_bytes, "a line is longer than 1 MiB");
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
    const std::string& text = partial.mapped().text;
    partial_bytes_ -= text.size();
    // A banner can have a brace in it too.
    if (text.find(R"("schema)") != std::string::npos || text.size() >= least_piece) {
        sink_(text, label);
    } else {
        ++skipped_;
    }
}

std::size_t Splicer::take_piece(const std::string& label, std::string_view piece) {
    const auto found = partials_.find(label);
    if (found == partials_.end()) return 0;
    Partial& partial = found->second;
    Nesting nesting = partial.nesting;
    const std::size_t size = nesting.scan(piece);
    if (nesting.depth > 0 && size < least_piece && !partial.text.empty() && !partial.indented) {
        return 0;
    }

    partial.text.append(piece.substr(0, size));
    partial.nesting = nesting;
    partial_bytes_ += size;
    refuse_if(nesting.deepest > most_depth, "JSON is nested more than 64 deep");
    refuse_if(partial.text.size() > most_line_bytes, "a report is longer than 1 MiB");
    refuse_if(partial_bytes_ > most_partial_bytes, "unfinished reports fill more than 64 MiB");
    if (nesting.depth == 0) release(label);
    return size;
}

void Splicer::take_line(std::string_view line) {
    if (starts_with(line, "\ufeff")) line.remove_prefix(3);
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    const std::string label = take_label(line);

    while (!trim(line).empty()) {
        const std::string_view body = trim(line);
        const bool opens = (body == "{" || starts_with(body, "{\"")) && partials_.count(label) == 0;
        if (opens || starts_with(line, report_start)) {
            release(label);
            partials_[label].indented = body == "{";
            line.remove_prefix(line.find('{'));
        }
        // A report can follow a banner that has no newline, or a report that was cut short.
        const std::string_view piece = line.substr(0, line.find(report_start, 1));
        const std::size_t taken = take_piece(label, piece);
        if (taken == 0) ++skipped_;
        line.remove_prefix(taken == 0 ? piece.size() : taken);
    }
}

}  // namespace ibp
