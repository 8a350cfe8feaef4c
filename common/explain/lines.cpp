#include "explain/lines.h"

#include <algorithm>
#include <utility>

namespace ibp::explain {
namespace {

constexpr char escape = '\033';
constexpr std::string_view hard_space = "\u00a0";

bool needs_cleaning(std::string_view line) {
    constexpr auto nowhere = std::string_view::npos;
    return line.find(escape) != nowhere || line.find('\0') != nowhere ||
           line.find(hard_space[0]) != nowhere;
}

// Without its NULs, ASCII that was saved as UTF-16 is plain text too.
void clean(std::string_view line, std::string& result) {
    enum { text, after_escape, in_sequence } state = text;
    result.resize(line.size());
    char* const begin = result.data();
    char* end = begin;
    for (const char c : line) {
        if (c == '\0') continue;
        if (c == escape) {
            state = after_escape;
        } else if (state == after_escape && c == '[') {
            state = in_sequence;
        } else if (state == in_sequence) {
            if (c < '0' || c > '?') state = text;
        } else if (c == hard_space[1] && end != begin && end[-1] == hard_space[0]) {
            end[-1] = ' ';
        } else {
            state = text;
            *end++ = c;
        }
    }
    result.resize(static_cast<std::size_t>(end - begin));
}

}  // namespace

void LineCutter::feed(std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; ++number_) {
        if (unfinished_.empty() && end <= max_line) {
            hand_over(bytes.substr(0, end));
        } else {
            keep(bytes.substr(0, end));
            finish();
        }
        bytes.remove_prefix(end + 1);
    }
    keep(bytes);
}

void LineCutter::finish() {
    hand_over(unfinished_);
    unfinished_.clear();
}

void LineCutter::keep(std::string_view bytes) {
    while (unfinished_.size() + bytes.size() > max_line) {
        const std::size_t room = max_line - unfinished_.size();
        hand_over(unfinished_.append(bytes.substr(0, room)));
        unfinished_.erase(0, max_line - overlap);
        repeated_ = overlap;
        bytes.remove_prefix(room);
    }
    unfinished_.append(bytes);
}

void LineCutter::hand_over(std::string_view line) {
    std::size_t repeated = std::exchange(repeated_, 0);
    if (needs_cleaning(line)) {
        clean(line.substr(0, repeated), cleaned_);
        repeated = cleaned_.size();
        clean(line, cleaned_);
        line = cleaned_;
    }
    while (!line.empty()) {
        const std::string_view part = line.substr(0, line.find('\r'));
        take_(part, number_, std::min(repeated, part.size()));
        repeated -= std::min(repeated, part.size() + 1);
        line.remove_prefix(std::min(part.size() + 1, line.size()));
    }
}

}  // namespace ibp::explain
