#include "explain/lines.h"

#include <cstdlib>
#include <utility>

namespace ibp::explain {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::size_t max_name = 253;
constexpr char escape = '\033';
constexpr std::string_view hard_space = "\u00a0";

bool needs_cleaning(std::string_view line) {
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

// No fragment has a tab, or anything but ASCII.
char unescaped(const std::string& sequence) {
    if (sequence[1] == 'n') return '\n';
    if (sequence[1] == 'r') return '\r';
    if (sequence[1] != 'u') return sequence[1] == 't' ? ' ' : sequence[1];
    const auto code = std::strtoul(sequence.c_str() + 2, nullptr, 16);
    return code < 128 ? static_cast<char>(code) : ' ';
}

bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }
bool in_name(char c) { return is_digit(c) || is_letter(c) || c == '-' || c == '.' || c == '_'; }
bool in_address(char c) { return in_name(c) || c == ':'; }

template <class Predicate>
std::string_view leading(std::string_view text, Predicate belongs) {
    const auto end = std::find_if_not(text.begin(), text.end(), belongs);
    return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

std::string_view name_before(std::string_view line, std::size_t end) {
    std::size_t start = end;
    while (start > 0 && in_name(line[start - 1])) --start;
    return line.substr(start, end - start);
}

bool is_ipv4(std::string_view name) {
    return std::count(name.begin(), name.end(), '.') == 3 &&
           name.find_first_not_of("0123456789.") == nowhere;
}

// Without its domain. A bare number is a rank or a time.
std::string_view as_host(std::string_view name) {
    if (name.empty() || name.size() > max_name) return {};
    if (!is_digit(name[0]) && !is_letter(name[0])) return {};
    if (is_ipv4(name)) return name;
    name = name.substr(0, std::min<std::size_t>(name.find('.'), 64));
    const bool is_date = name.size() == 13 && name[4] == '-' && name[7] == '-' && name[10] == 'T';
    return is_date || leading(name, is_digit) == name ? std::string_view() : name;
}

// Takes a number and then `next` off the text, if it starts so.
bool take_number(std::string_view& text, std::string_view next) {
    const std::size_t digits = leading(text, is_digit).size();
    const std::size_t size =
        digits + leading(text.substr(digits), [](char c) { return c == ' '; }).size();
    if (digits == 0 || !starts_with(text.substr(size), next)) return false;
    text.remove_prefix(size + next.size());
    return true;
}

// Whether "name:rest" is how a library gives its host and process.
bool is_prefix(std::string_view name, std::string_view rest, bool in_brackets) {
    if (take_number(rest, ":")) {
        if (!in_brackets) return take_number(rest, "[") && take_number(rest, "]");  // NCCL
    } else if (!in_brackets || !take_number(rest, "]")) {
        // MVAPICH, PSM3 and DAPL
        const std::string_view word =
            leading(rest, [](char c) { return is_letter(c) || c == '_'; });
        return word.size() < rest.size() &&
               (is_digit(rest[word.size()]) ? one_of(word, {"mpi_rank_", "rank", "pid"})
                                            : one_of(word, {"CMA", "SCM", "UCM"}));
    }
    // UCX and Open MPI, unless it is a place in the source.
    const std::size_t dot = name.rfind('.');
    return dot == nowhere ||
           !one_of(name.substr(dot), {".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".py", ".go"});
}

std::string_view library_prefix(std::string_view line, std::size_t at) {
    const std::size_t first = at > 400 ? at - 400 : 0;
    for (std::size_t i = at; i-- > first;) {
        if (line[i] != ':' && line[i] != ']') continue;
        const std::string_view name = name_before(line, i);
        const bool in_brackets = name.size() < i && line[i - name.size() - 1] == '[';
        const std::string_view rest = line.substr(i + 1);
        // Open MPI's transports print "[n7][[5397,1],43]".
        const bool fits = line[i] == ':' ? is_prefix(name, rest, in_brackets)
                                         : in_brackets && starts_with(rest, "[[");
        if (fits && !as_host(name).empty()) return as_host(name);
    }
    return {};
}

// PSM2 prints "n7.4711", and its message with no space between.
std::string_view psm_prefix(std::string_view line) {
    for (const std::string_view start : {"hfi_", "ipath_", "PSM2 "}) {
        const std::size_t at = line.find(start);
        if (at == nowhere || at == 0 || !is_digit(line[at - 1])) continue;
        const std::string_view name = name_before(line, at);
        if (contains(name, '.')) return as_host(name);
    }
    return {};
}

// "n7: " from pdsh, clush and DeepSpeed, and "[pod/n7/main] " from kubectl.
std::string_view label_of(std::string_view line) {
    if (starts_with(line, "[pod/")) return host_at_start(line.substr(5));
    const std::string_view name = leading(line, in_name);
    // A program's name stands there just as well, but seldom ends in a number.
    const std::string_view host = as_host(name);
    const bool fits = !host.empty() && is_digit(host.back()) && !starts_with(host, "mlx") &&
                      !starts_with(host, "python") && starts_with(line.substr(name.size()), ": ");
    return fits ? host : std::string_view();
}

// What libraries print for a peer that they cannot name. Many hosts print it, yet it is no one
// peer.
bool is_placeholder(std::string_view text) {
    return starts_with(text, "N/A") ||
           one_of(leading(text, in_address), {"unknown", "::", "::ffff:0.0.0.0", "0.0.0.0"});
}

std::string_view address_at_start(std::string_view text) {
    if (starts_with(text, "::ffff:")) text.remove_prefix(7);
    const std::string_view address = leading(text, in_address);
    if (std::count(address.begin(), address.end(), ':') < 2) return host_at_start(text);
    return address.size() <= 45 && address[0] != '-' ? address : std::string_view();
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

bool JsonStrings::has_escapes(std::string_view line) {
    return line.find('\\') != nowhere &&
           (holds(line, "\":") || starts_with(trim(line), "\"") || starts_with(line, "[\""));
}

std::string JsonStrings::text_of(std::string_view part) {
    std::string text;
    for (const char c : part) {
        if (!escape_.empty() || (in_string_ && c == '\\')) {
            escape_ += c;
            if (escape_.size() == (starts_with(escape_, "\\u") ? 6U : 2U)) {
                text += unescaped(std::exchange(escape_, {}));
            }
        } else if (c == '"') {
            if (std::exchange(in_string_, !in_string_)) text += '\r';
        } else if (in_string_) {
            text += c;
        }
    }
    return text;
}

std::optional<unsigned> number_at_start(std::string_view text) {
    return to_number<unsigned>(leading(trim(text), is_digit));
}

std::string_view host_at_start(std::string_view text) {
    return as_host(leading(trim(text), in_name));
}

std::string_view speaker_of(std::string_view line, std::size_t at) {
    std::string_view host = library_prefix(line, at);
    if (host.empty()) host = psm_prefix(line);
    return host.empty() ? label_of(line) : host;
}

std::string peer_of(std::string_view line) {
    for (const std::string_view before :
         {"from peer ", "peer_nic: ", "server_host=", "Peer host:", "Peer host id: ",
          "Peer EFA addr: fi_addr_efa://[", "remote GID ", "dgid=", " dgid ", " to: "}) {
        if (!holds(line, before)) continue;
        const std::string_view peer = trim(after(line, before));
        if (!is_placeholder(peer)) return std::string(address_at_start(peer));
    }
    const std::string_view lid = leading(after(line, " rlid ").substr(0, 5), is_digit);
    return lid.empty() || lid == "0" ? "" : "LID " + std::string(lid);
}

std::pair<std::string_view, std::string_view> adapters_of(std::string_view line) {
    const std::string_view rest = after(line, "local_nic: ");
    return {leading(rest.substr(0, 64), in_name), leading(after(rest, "@").substr(0, 64), in_name)};
}

std::string_view interface_address(std::string_view text) {
    return address_at_start(after(text, ":"));
}

}  // namespace ibp::explain
