#include "fleet/log_line.h"

#include "os/identity.h"

namespace ibp {
namespace {

constexpr std::string_view our_tag = "ib-preflight";
constexpr std::string_view first_key = "job=";
// Without its first quote, since JSON is full of those, and each would slow the search.
constexpr std::string_view message_key = R"(MESSAGE")";
constexpr std::size_t nowhere = std::string_view::npos;

// What a log adds to a message.
struct Envelope {
    std::string_view host;
    std::string_view tag;  // empty if the log does not say
    std::string_view message;
};

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!starts_with(text, prefix)) return false;
    text = trim(text.substr(prefix.size()));
    return true;
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text = trim(text.substr(word.size()));
    return word;
}

std::string_view take_last_word(std::string_view& text) {
    const std::string_view word = text.substr(text.find_last_of(" \t") + 1);
    text = trim(text.substr(0, text.size() - word.size()));
    return word;
}

// As journalctl and grep add them on a terminal, or under `ssh -t`.
std::string without_colours(std::string_view line) {
    std::string plain;
    for (std::size_t at = 0; (at = line.find("\033[")) != nowhere;) {
        plain += line.substr(0, at);
        const std::size_t last = line.find_first_not_of("0123456789;:", at + 2);
        line.remove_prefix(last == nowhere ? line.size() : last + 1);
    }
    return plain.append(line);
}

// A quoted key cannot stand inside a JSON string, and a launch's line needs no escapes. So the
// entry need not be parsed, which would take most of the time.
std::string_view journal_field(std::string_view entry, std::string_view quoted_key) {
    entry = trim(after(entry, quoted_key));
    if (!take_prefix(entry, ":") || !take_prefix(entry, "\"")) return {};
    return entry.substr(0, entry.find('"'));
}

std::optional<Envelope> from_journal_json(std::string_view line) {
    const std::string_view message = journal_field(line, R"("MESSAGE")");
    if (message.empty()) return std::nullopt;
    return Envelope{journal_field(line, R"("_HOSTNAME")"),
                    journal_field(line, R"("SYSLOG_IDENTIFIER")"), message};
}

// <28>1 2026-03-01T10:00:00Z n3 ib-preflight 812 - [origin ip="192.0.2.3"] job=...
std::optional<Envelope> from_rfc_5424(std::string_view line) {
    const std::string_view version = take_word(line);
    if (version.substr(version.find('>') + 1) != "1") return std::nullopt;
    take_word(line);
    Envelope envelope;
    envelope.host = take_word(line);
    envelope.tag = take_word(line);
    take_word(line);
    take_word(line);
    if (!take_prefix(line, "- ") && holds(line, "] ")) line = trim(after(line, "] "));
    take_prefix(line, "\ufeff");
    envelope.message = line;
    return envelope;
}

// Mar  1 10:00:00 n3 ib-preflight[812]: job=..., with the time in any form.
std::optional<Envelope> from_tagged_line(std::string_view line) {
    const std::size_t colon = line.substr(0, line.find(first_key)).find(": ");
    if (colon == nowhere) return std::nullopt;
    std::string_view head = line.substr(0, colon);
    std::string_view tag = take_last_word(head);
    // JSON that is not the journal's has no tag here.
    if (contains(tag, '"')) return std::nullopt;
    tag = tag.substr(tag.find('>') + 1);
    std::string_view host = take_last_word(head);
    // busybox puts the facility and the level after the host.
    if (starts_with(host, "daemon.")) host = take_last_word(head);
    const bool is_time = contains(host, ':') || head.empty();
    return Envelope{is_time ? "" : host, tag.substr(0, tag.find('[')),
                    trim(line.substr(colon + 2))};
}

Envelope open_envelope(std::string_view line) {
    for (const auto read : {from_journal_json, from_rfc_5424, from_tagged_line}) {
        if (const auto envelope = read(line)) return *envelope;
    }
    // journalctl's `cat`, `verbose` and `export`.
    take_prefix(line, "MESSAGE=");
    return {"", "", line};
}

// "message repeated 3 times: [ job=...]"
std::uint32_t take_repeats(std::string_view& message) {
    if (!take_prefix(message, "message repeated")) return 1;
    const auto times = to_number<std::uint32_t>(take_word(message));
    if (take_prefix(message, "times: [") && !message.empty() && message.back() == ']') {
        message.remove_suffix(1);
    }
    return std::max(times.value_or(1), 1U);
}

bool is_list_of_codes(const std::string& text) {
    return !starts_with(text, "-") && lower(keep_characters(text, "-,")) == text;
}

// Whether they are all there, and those of one launch. Later releases may add fields.
bool read_fields(std::string_view message, LogLine& line) {
    int steps = 0;
    bool has_findings = false;
    while (!message.empty()) {
        const std::string_view word = take_word(message);
        const std::string_view key = word.substr(0, word.find('='));
        if (key.size() + 1 >= word.size()) continue;
        const auto value = [&] {
            return word.substr(key.size()) == "=-" ? "" : printable(word.substr(key.size() + 1));
        };
        if (key == "job") line.job = value();
        if (key == "step") ++steps;
        if (key == "user") line.user = value();
        if (key == "mode") line.mode = value();
        if (key == "outcome") line.outcome = value();
        if (key == "findings") line.findings = value();
        if (key == "subjects") line.subjects = value();
        if (key == "blamed") line.blames_nodes = value() != "no";
        if (key == "node") line.node = value();
        if (key == "would_refuse") line.would_refuse = value();
        has_findings = has_findings || key == "findings";
    }
    const bool ends_well = line.would_refuse ? is_list_of_codes(*line.would_refuse) : !line.node;
    return steps == 1 && has_findings && ends_well;
}

// Such as "job 12 was requeued (1 of 2)" and "exit-hook: n1 is drained [port-down: ...]".
std::optional<LogLine> read_action(std::string_view line) {
    using Kind = LogLine::Kind;
    struct Sentence {
        std::string_view before, after;  // the job's or the node's name
        Kind kind;
    };
    for (const auto& [before, after, kind] : {Sentence{"job", " was requeued (", Kind::requeue},
                                              {"job", " is requeued", Kind::requeue},
                                              {"exit-hook:", " is drained [", Kind::drain},
                                              {"slurm-prolog:", " is drained [", Kind::drain},
                                              {"prologue:", " is set offline", Kind::drain}}) {
        const std::size_t end = line.find(after);
        if (end == nowhere) continue;
        std::string_view head = line.substr(0, end);
        LogLine action{kind};
        action.node = action.job = excerpt(take_last_word(head));
        const std::string_view word = take_last_word(head);
        const bool is_named =
            kind == Kind::drain || to_number(short_name(split(action.job, '[')[0]));
        if (is_named && word.substr(word.find_last_of("\"=") + 1) == before) return action;
    }
    return std::nullopt;
}

bool is_remark(std::string_view line) {
    return take_prefix(line, "-- ") &&
           one_of(take_word(line), {"No", "Boot", "Reboot", "Logs", "Journal"}) &&
           take_last_word(line) == "--";
}

// The journal keeps each message twice, and the formats with a line for each field show both.
bool is_journals_copy(std::string_view line) {
    return starts_with(line, "SYSLOG_RAW=") || starts_with(line, R"("SYSLOG_RAW")");
}

bool has_words_of_a_launch(std::string_view text) {
    return holds(text, " step=") && holds(text, " outcome=");
}

// Without --all, journalctl's JSON has null in place of a long message.
bool is_ours_without_text(std::string_view line) {
    return holds(line, message_key) && journal_field(line, R"("MESSAGE")").empty() &&
           journal_field(line, R"("SYSLOG_IDENTIFIER")") == our_tag;
}

}  // namespace

bool holds_several_entries(std::string_view line) {
    const std::size_t first = line.find(message_key);
    return first != nowhere && line.find(R"("MESSAGE")", first) != nowhere;
}

std::optional<LogLine> read_log_line(std::string_view line) {
    std::string plain;
    if (line.find('\033') != nowhere) line = plain = without_colours(line);
    line = trim(line);
    if (is_remark(line)) return LogLine{LogLine::Kind::remark};
    if (is_ours_without_text(line) ||
        (holds_several_entries(line) && has_words_of_a_launch(line))) {
        return LogLine{LogLine::Kind::unreadable};
    }
    if (is_journals_copy(line)) return std::nullopt;
    if (!holds(line, first_key)) return read_action(line);

    auto [host, tag, message] = open_envelope(line);
    if (!tag.empty() && tag != our_tag) return std::nullopt;
    LogLine read;
    read.host = host == "-" ? "" : printable(host);
    read.times = take_repeats(message);
    const bool starts_well = starts_with(message, first_key);
    if (starts_well && read_fields(message, read)) return read;

    const bool is_ours = (starts_well && tag == our_tag) || has_words_of_a_launch(message);
    if (!is_ours) return std::nullopt;
    return LogLine{LogLine::Kind::unreadable, 1, read.host};
}

}  // namespace ibp
