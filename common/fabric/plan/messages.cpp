// A message is its fields in order, each followed by a comma. Numbers are hexadecimal, a list
// begins with its length, and text is escaped as in a URL.

#include "fabric/plan/messages.h"

#include <array>
#include <cctype>
#include <limits>
#include <tuple>

namespace ibp::fabric {
namespace {

// Nodes of one job can be in the middle of an upgrade.
constexpr std::string_view version = "1,";
constexpr std::size_t max_text_bytes = 1000;

// Each record's fields, for both directions.
auto fields(Address& r) { return std::tie(r.gid_high, r.gid_low, r.lid, r.mtu); }
auto fields(Remedy& r) { return std::tie(r.who, r.text, r.commands); }
auto fields(Subject& r) { return std::tie(r.kind, r.names); }
auto fields(Finding& r) { return std::tie(r.code, r.severity, r.subject, r.message, r.remedy); }
auto fields(PortCard& r) {
    return std::tie(r.name, r.link_layer, r.rate, r.address, r.inbox, r.can_connect, r.unproven,
                    r.untested, r.forced);
}
auto fields(Card& r) {
    return std::tie(r.node, r.findings, r.ports, r.trouble, r.ignore, r.fail, r.left_out);
}
auto fields(Task& r) {
    return std::tie(r.link, r.port, r.peer_rank, r.peer_port, r.peer, r.peer_inbox);
}
auto fields(Order& r) { return std::tie(r.token, r.stage, r.tasks, r.rank); }
auto fields(Tally& r) { return std::tie(r.link, r.small, r.full, r.message, r.error); }
auto fields(Answer& r) { return std::tie(r.token, r.tallies, r.bytes_per_second, r.trouble); }

template <class Item>
constexpr std::size_t max_items = max_links;
template <>
constexpr std::size_t max_items<PortCard> = max_tested_ports;
template <>
constexpr std::size_t max_items<Finding> = max_findings;
template <>
constexpr std::size_t max_items<std::string> = max_tested_ports;

template <class Number>
constexpr auto largest = static_cast<std::uint64_t>(std::numeric_limits<Number>::max());
template <>
constexpr auto largest<Stage> = static_cast<std::uint64_t>(Stage::stop);
template <>
constexpr auto largest<Subject::Kind> = static_cast<std::uint64_t>(Subject::variable);
template <>
constexpr auto largest<Severity> = static_cast<std::uint64_t>(Severity::note);

template <class Value>
constexpr bool is_number = std::is_integral_v<Value> || std::is_enum_v<Value>;

template <class Item>
Item blank() {
    return {};
}
template <>
Finding blank() {
    return {Code::peer_silent, {}, "", {}};
}

struct Writer {
    std::string text{version};

    void number(std::uint64_t value) {
        std::array<char, 16> digits{};
        text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value, 16).ptr);
    }

    void put(const std::string& field) {
        for (const char c : field.substr(0, max_text_bytes)) {
            const auto byte = static_cast<unsigned char>(c);
            if (c == ' ') {
                text += '+';
            } else if (std::isalnum(byte) != 0 || contains(std::string_view("._-:/"), c)) {
                text += c;
            } else {
                text += byte < 16 ? "%0" : "%";
                number(byte);
            }
        }
        text += ',';
    }

    void put(Code code) { put(name_of(code)); }

    template <class Item>
    void put(const std::vector<Item>& items) {
        const std::size_t count = std::min(items.size(), max_items<Item>);
        put(count);
        for (std::size_t i = 0; i < count; ++i) put(items[i]);
    }

    template <class Value>
    void put(const Value& value) {
        if constexpr (is_number<Value>) {
            number(static_cast<std::uint64_t>(value));
            text += ',';
        } else {
            // `fields` only binds references, and these are only read.
            std::apply([&](const auto&... field) { (put(field), ...); },
                       fields(const_cast<Value&>(value)));
        }
    }
};

std::optional<std::uint64_t> hexadecimal(std::string_view digits) {
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value, 16);
    return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

struct Reader {
    std::string_view rest;

    std::optional<std::string_view> next() {
        const std::size_t end = rest.find(',');
        if (end == std::string_view::npos) return std::nullopt;
        const std::string_view word = rest.substr(0, end);
        rest.remove_prefix(end + 1);
        return word;
    }

    bool get(std::string& field) {
        const auto word = next();
        if (!word) return false;
        for (std::size_t i = 0; i < word->size(); ++i) {
            char c = (*word)[i] == '+' ? ' ' : (*word)[i];
            if (c == '%') {
                c = static_cast<char>(hexadecimal(word->substr(i + 1, 2)).value_or('?'));
                i += 2;
            }
            field += c >= ' ' && c <= '~' ? c : '?';
        }
        return field.size() <= max_text_bytes;
    }

    bool get(Code& code) {
        std::string name;
        const auto known = get(name) ? parse_code(name) : std::nullopt;
        if (known) code = *known;
        return known.has_value();
    }

    template <class Item>
    bool get(std::vector<Item>& items) {
        std::size_t count = 0;
        if (!get(count) || count > max_items<Item> || count > rest.size()) return false;
        items.resize(count, blank<Item>());
        return std::all_of(items.begin(), items.end(), [&](Item& item) { return get(item); });
    }

    template <class Value>
    bool get(Value& value) {
        if constexpr (is_number<Value>) {
            const auto number = hexadecimal(next().value_or(""));
            if (!number || *number > largest<Value>) return false;
            value = static_cast<Value>(*number);
            return true;
        } else {
            return std::apply([&](auto&... field) { return (get(field) && ...); }, fields(value));
        }
    }
};

}  // namespace

template <class Message>
std::string encode(const Message& message) {
    Writer writer;
    writer.put(message);
    return writer.text;
}

template <class Message>
std::optional<Message> decode(std::string_view text) {
    if (text.size() > max_message_bytes || !starts_with(text, version)) return std::nullopt;
    Reader reader{text.substr(version.size())};
    Message message;
    if (!reader.get(message) || !reader.rest.empty()) return std::nullopt;
    return message;
}

template std::string encode(const Card&);
template std::string encode(const Order&);
template std::string encode(const Answer&);
template std::optional<Card> decode(std::string_view);
template std::optional<Order> decode(std::string_view);
template std::optional<Answer> decode(std::string_view);

}  // namespace ibp::fabric
