#include <stdexcept>

#include "fleet/sweep.h"

namespace ibp {
namespace {

// srun's pieces have 1,024 bytes, so a shorter line either ends a report or is no part of one.
constexpr std::size_t min_piece = 1000;
constexpr std::size_t max_line_bytes = 1 << 20;
constexpr std::size_t max_object_bytes = 32 << 20;
constexpr std::size_t max_open_bytes = 64 << 20;
constexpr std::string_view report_start = R"({"schema")";
constexpr std::string_view schema_key = R"("schema":)";

// A banner can have a brace in it too. With its keys sorted, a report starts with its
// adapters, and that of several nodes with its bad reports.
bool may_be_report(const std::string& text) {
    return text.size() >= min_piece || holds(text, R"("schema)") || holds(text, R"("adapters")") ||
           holds(text, R"("bad_reports")") || (text.size() > 1 && starts_with(report_start, text));
}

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

void ReportAssembler::feed(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::size_t end = std::min(bytes.find('\n'), bytes.size());
        line_.append(bytes.substr(0, end));
        while (line_.size() > max_line_bytes) {
            // An array of reports can be one line of any length.
            const std::size_t cut = line_.rfind('{', max_line_bytes);
            refuse_if(cut == 0 || cut == std::string::npos, "a line is longer than 1 MiB");
            take_line(std::string_view(line_).substr(0, cut), false);
            line_.erase(0, cut);
        }
        if (end == bytes.size()) return;
        take_line(line_, true);
        line_.clear();
        bytes.remove_prefix(end + 1);
    }
}

void ReportAssembler::end_of_file() {
    take_line(line_, true);
    line_.clear();
    while (!open_.empty()) close_object(std::string(open_.begin()->first));
}

void ReportAssembler::close_object(const std::string& label) {
    const auto object = open_.extract(label);
    if (!object) return;
    const std::string& text = object.mapped().text;
    open_bytes_ -= text.size();
    // It may be one of an array of the journal's entries. Indented ones were read line by line.
    if (!object.mapped().indent && sweep_.add_log_line(text, label)) return;
    if (may_be_report(text)) {
        sweep_.add_report(text, label);
    } else {
        sweep_.add_stray_line(text, label);
    }
}

std::size_t ReportAssembler::extend_object(const std::string& label, std::string_view piece) {
    const auto found = open_.find(label);
    if (found == open_.end()) return 0;
    OpenObject& object = found->second;
    JsonNesting nesting = object.nesting;
    const std::size_t size = nesting.scan(piece);
    const bool may_be_short = object.text.empty() || object.indent || long_line_label_;
    if (nesting.depth > 0 && size < min_piece && !may_be_short) return 0;

    object.text.append(piece.substr(0, size));
    object.nesting = nesting;
    open_bytes_ += size;
    refuse_if(nesting.deepest > JsonNesting::max_depth, "JSON is nested more than 64 deep");
    refuse_if(object.text.size() > max_object_bytes, "a report is longer than 32 MiB");
    refuse_if(open_bytes_ > max_open_bytes, "unfinished reports fill more than 64 MiB");
    if (nesting.depth == 0) close_object(label);
    return size;
}

// Ends the report that is under way if this line starts another, so that one cut hides no more.
void ReportAssembler::close_if_another_starts(const std::string& label, std::string_view line) {
    const auto found = open_.find(label);
    const std::string_view body = trim(line);
    if (starts_with(body, schema_key)) {
        // Its brace ended the line before, whatever that was.
        if (found != open_.end()) {
            const std::string_view text = trim(found->second.text);
            if (text == "{" || text.back() != '{') return;
        }
        close_object(label);
        open_[label].indent = 0;
        extend_object(label, "{");
    } else if (found != open_.end()) {
        const std::optional<std::size_t> indent = found->second.indent;
        const bool opens = body == "{" ? !indent || line.find('{') <= *indent
                                       : starts_with(body, "{\"") && holds(body, schema_key);
        if (opens) close_object(label);
    }
}

void ReportAssembler::take_text(const std::string& label, std::string_view text) {
    while (!trim(text).empty()) {
        if (open_.count(label) == 0) {
            // The reports may be an array's.
            const std::size_t start = text.find_first_not_of("[], \t");
            if (start == std::string_view::npos) return;
            const std::string_view body = trim(text.substr(start));
            if (body == "{" || starts_with(body, "{\"")) {
                open_[label].indent = body == "{" ? std::optional(start) : std::nullopt;
                text.remove_prefix(start);
            }
        }
        const std::size_t taken = extend_object(label, text);
        if (taken == 0) {
            if (!sweep_.add_log_line(text, label)) sweep_.add_stray_line(text, label);
            return;
        }
        text.remove_prefix(taken);
    }
}

void ReportAssembler::take_line(std::string_view line, bool whole) {
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    std::string label = long_line_label_.value_or("");
    if (!long_line_label_) {
        if (starts_with(line, "\ufeff")) line.remove_prefix(3);
        label = take_label(line);
        // Another program's brace in a log must not swallow the lines after it.
        if (whole && !holds_several_entries(line) && sweep_.add_log_line(line, label)) {
            return close_object(label);
        }
        close_if_another_starts(label, line);
    }
    if (!whole) long_line_label_ = label;
    // A report can follow a banner that has no newline, or a report that was cut short.
    while (!line.empty()) {
        if (starts_with(line, report_start)) close_object(label);
        const std::string_view text = line.substr(0, line.find(report_start, 1));
        take_text(label, text);
        line.remove_prefix(text.size());
    }
    if (whole) long_line_label_.reset();
}

}  // namespace ibp
