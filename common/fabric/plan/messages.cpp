// A message is its fields in order, each followed by a comma. Numbers are in base 64 and 0 is
// empty, a list begins with its length, text is escaped much as in a URL, and a finding is the text
// of its JSON.

#include "fabric/plan/messages.h"

#include <cctype>
#include <limits>
#include <utility>

#include "model/finding_json.h"
#include "text/formats.h"

namespace ibp::fabric {
namespace {

// Nodes of one job can be in the middle of an upgrade.
constexpr std::string_view version = "3,";
constexpr std::string_view base_64 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
constexpr std::size_t max_text_bytes = 1000;

// These are common in JSON, so each takes one byte and not three.
constexpr std::string_view common_characters = " \",";
constexpr std::string_view stand_ins = "+~!";

template <class Item>
constexpr std::size_t max_items = max_links;
template <>
constexpr std::size_t max_items<PortInfo> = max_tested_ports;
template <>
constexpr std::size_t max_items<std::uint64_t> = 1 << 16;
template <>
constexpr std::size_t max_items<FlowCounts> = max_flows;
template <>
constexpr std::size_t max_items<std::string> = max_tested_ports;

template <class Number>
constexpr auto largest = static_cast<std::uint64_t>(std::numeric_limits<Number>::max());
template <>
constexpr auto largest<Phase> = static_cast<std::uint64_t>(Phase::stop);

template <class Value>
constexpr bool is_number = std::is_integral_v<Value> || std::is_enum_v<Value>;

std::string number_field(std::uint64_t number) {
    std::string field = ",";
    for (; number != 0; number /= 64) field.insert(field.begin(), base_64[number % 64]);
    return field;
}

std::optional<std::uint64_t> read_number(std::string_view digits) {
    std::uint64_t value = 0;
    for (const char digit : digits) {
        if (!contains(base_64, digit) || value > UINT64_MAX / 64) return std::nullopt;
        value = value * 64 + base_64.find(digit);
    }
    return value;
}

// Takes a field off the text, or one member of a finding's JSON, with the sign that ends it.
std::string_view take_field(std::string_view& text) {
    const std::size_t size = std::min(text.find_first_of(",!"), text.size() - 1) + 1;
    const std::string_view field = text.substr(0, size);
    text.remove_prefix(field.size());
    return field;
}

std::string escaped_field(std::string_view text) {
    std::string field;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::isalnum(byte) != 0 || contains(std::string_view("._-:/{}[]"), c)) {
            field += c;
        } else if (contains(common_characters, c)) {
            field += stand_ins[common_characters.find(c)];
        } else {
            field += '%' + hexadecimal(byte, 2);
        }
    }
    return field + ",";
}

// Without its empty keys, since rank 0 reads the notes of every healthy node.
std::string finding_field(const Finding& finding) {
    keyed::Json json = object_of(finding);
    for (auto item = json.begin(); item != json.end();) {
        const bool empty =
            item->is_string() ? item->get_ref<std::string&>().empty() : item->empty();
        item = empty ? json.erase(item) : std::next(item);
    }
    return escaped_field(json.dump(-1, ' ', true, keyed::Json::error_handler_t::replace));
}

// One that is too long for the message must still count for the verdict.
Finding abridged(Finding finding) {
    for (std::string* text : {&finding.message, &finding.cause, &finding.remedy.text}) {
        if (text->size() > max_text_bytes) *text = text->substr(0, max_text_bytes) + "...";
    }
    finding.subject.names.resize(std::min(finding.subject.names.size(), max_tested_ports));
    finding.remedy.commands.clear();
    finding.cards.clear();
    return finding;
}

struct MessageWriter {
    std::string text{version};

    void put(const std::string& field) { text += escaped_field(field.substr(0, max_text_bytes)); }

    void put(const std::vector<Code>& codes) {
        text += escaped_field(join(mapped(codes, [](Code code) { return name_of(code); }), " "));
    }

    void put(Findings findings) {
        sort_by(findings, &Finding::severity);
        Strings kept;
        std::size_t size = text.size() + std::string_view("fff,").size();
        for (const Finding& finding : findings) {
            std::string field = finding_field(finding);
            if (size + field.size() > max_message_bytes) field = finding_field(abridged(finding));
            if (size + field.size() > max_message_bytes) break;
            size += field.size();
            kept.push_back(std::move(field));
        }
        put(kept.size());
        text += join(kept, "");
    }

    template <class Item>
    void put(const std::vector<Item>& items) {
        const std::size_t count = std::min(items.size(), max_items<Item>);
        put(count);
        for (std::size_t i = 0; i < count; ++i) put(items[i]);
    }

    template <class Item>
    void put(const std::array<Item, 2>& items) {
        for (const Item& item : items) put(item);
    }

    template <class Value>
    void put(const Value& value) {
        if constexpr (is_number<Value>) {
            text += number_field(static_cast<std::uint64_t>(value));
        } else {
            const_cast<Value&>(value).visit_keys([&](auto /*key*/, auto& field) { put(field); });
        }
    }
};

struct MessageReader {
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
            char c = (*word)[i];
            if (contains(stand_ins, c)) c = common_characters[stand_ins.find(c)];
            if (c == '%') {
                c = static_cast<char>(
                    to_number<std::uint8_t>(word->substr(i + 1, 2), 16).value_or('?'));
                i += 2;
            }
            field += c >= ' ' && c <= '~' ? c : '?';
        }
        return true;
    }

    // Those of a later release are left out: no finding that is made here has them.
    bool get(std::vector<Code>& codes) {
        std::string names;
        if (!get(names)) return false;
        for (const std::string& name : split(names, ' ')) {
            if (const auto code = parse_code(name)) codes.push_back(*code);
        }
        return true;
    }

    bool get(Finding& finding) {
        std::string json;
        auto read = get(json) ? keyed::parse<Finding>(json) : std::nullopt;
        if (read) finding = std::move(*read);
        return read.has_value();
    }

    template <class Item>
    bool get(std::vector<Item>& items) {
        std::size_t count = 0;
        if (!get(count) || count > max_items<Item> || count > rest.size()) return false;
        items.resize(count);
        return std::all_of(items.begin(), items.end(), [&](Item& item) { return get(item); });
    }

    template <class Item>
    bool get(std::array<Item, 2>& items) {
        return get(items[0]) && get(items[1]);
    }

    template <class Value>
    bool get(Value& value) {
        if constexpr (is_number<Value>) {
            const auto number = read_number(next().value_or("?"));
            if (!number || *number > largest<Value>) return false;
            value = static_cast<Value>(*number);
            return true;
        } else {
            bool whole = true;
            value.visit_keys([&](auto /*key*/, auto& field) { whole = whole && get(field); });
            return whole;
        }
    }
};

}  // namespace

template <class Message>
std::string encode(const Message& message) {
    MessageWriter writer;
    writer.put(message);
    return writer.text;
}

template <class Message>
std::optional<Message> decode(std::string_view text) {
    if (text.size() > max_message_bytes || !starts_with(text, version)) return std::nullopt;
    MessageReader reader{text.substr(version.size())};
    Message message;
    if (!reader.get(message) || !reader.rest.empty()) return std::nullopt;
    return message;
}

template std::string encode(const NodeInfo&);
template std::string encode(const Bulletin&);
template std::string encode(const Introduction&);
template std::string encode(const WorkOrder&);
template std::string encode(const WorkResult&);
template std::optional<NodeInfo> decode(std::string_view);
template std::optional<Bulletin> decode(std::string_view);
template std::optional<Introduction> decode(std::string_view);
template std::optional<WorkOrder> decode(std::string_view);
template std::optional<WorkResult> decode(std::string_view);

// A '*' and a number stand for so many of the model's fields.
std::string shorten(std::string_view model, std::string_view text) {
    std::string shortened;
    std::uint64_t same = 0;
    while (!text.empty()) {
        const std::string_view field = take_field(text);
        const bool differs = field != take_field(model);
        if (!differs) ++same;
        if (same > 0 && (differs || text.empty())) {
            shortened += "*" + number_field(std::exchange(same, 0));
        }
        if (differs) shortened += field;
    }
    return shortened;
}

std::string restore(std::string_view model, std::string_view shortened) {
    std::string text;
    while (!shortened.empty()) {
        const std::string_view field = take_field(shortened);
        if (field[0] != '*') {
            text += field;
            take_field(model);
            continue;
        }
        std::uint64_t same = read_number(field.substr(1, field.size() - 2)).value_or(0);
        for (; same > 0 && !model.empty(); --same) text += take_field(model);
    }
    return text;
}

void RankSet::add(std::uint32_t rank) {
    words.resize(std::max<std::size_t>(words.size(), rank / 64 + 1));
    words[rank / 64] |= std::uint64_t{1} << rank % 64;
}

bool RankSet::has(std::uint32_t rank) const {
    return rank / 64 < words.size() && (words[rank / 64] >> rank % 64 & 1) != 0;
}

Contact Introduction::contact(std::size_t port, std::size_t flow) const {
    const std::vector<Contact>& all = flow % 2 == 0 || odd.empty() ? even : odd;
    return port < all.size() ? all[port] : Contact();
}

Introduction relative_to(const Introduction& model, Introduction own) {
    for (std::size_t flow = 0; flow < 2; ++flow) {
        std::size_t port = 0;
        for (Contact& contact : flow == 0 ? own.even : own.odd) {
            const Address usual = model.contact(port++, flow).address;
            contact.address.gid_high ^= usual.gid_high;
            contact.address.gid_low ^= usual.gid_low;
            contact.address.mtu ^= usual.mtu;
        }
    }
    return own;
}

}  // namespace ibp::fabric
