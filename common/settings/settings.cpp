#include "settings/settings.h"

namespace ibp {
namespace {

constexpr std::string_view a_size =
    "a size with its unit, such as 512M, or unlimited (a bare number could be KiB or bytes)";
constexpr const char* unset = "unset";

template <class Enum>
std::optional<Enum> choice(std::string_view text) {
    return from_name<Enum>(lower(trim(text)));
}

bool means_unset(const std::string& text) { return one_of(lower(text), {"", unset, "none"}); }

template <class Value, class Parse>
bool assign(Value& target, const std::string& text, Parse parse) {
    const auto value = parse(text);
    if (value) target = *value;
    return value.has_value();
}

template <class Value, class Parse>
bool assign(std::optional<Value>& target, const std::string& text, Parse parse) {
    target.reset();
    return means_unset(text) || assign(target.emplace(), text, parse);
}

template <class Value, class Parse>
bool assign(std::vector<Value>& target, const std::string& text, Parse parse) {
    target.clear();
    const Strings list = nonempty_pieces(replaced(lower(text), " ", ","), ',');
    const auto add = [&](auto& item) { return assign(target.emplace_back(), item, parse); };
    return means_unset(join(list, ",")) || std::all_of(list.begin(), list.end(), add);
}

std::optional<int> parse_small_number(std::string_view text) {
    const auto number = to_number<int>(text);
    return number && *number >= 0 ? number : std::nullopt;
}

std::optional<int> parse_positive(std::string_view text) {
    const auto number = parse_small_number(text);
    return number == 0 ? std::nullopt : number;
}

// A user's or a device's name, or a glob of those.
std::optional<std::string> parse_name(const std::string& text) {
    const bool plain = text.size() <= 256 && keep_characters(text, "._-:@+\\$*?[]!^") == text;
    return plain && !text.empty() ? std::optional(text) : std::nullopt;
}

std::optional<std::string> parse_folder(const std::string& text) {
    const bool plain = text.size() <= 1024 && keep_characters(text, "._-+@:/") == text;
    return plain && starts_with(text, "/") ? std::optional(text) : std::nullopt;
}

// What looks like a host range or a port would be a valid glob, of other devices or of none.
std::optional<std::string> parse_glob(const std::string& text) {
    const Strings pieces = split(text, '[');
    for (const std::string& piece : pieces) {
        const std::size_t end = piece.find(']');
        if ((end == std::string::npos) != (&piece == pieces.data())) return std::nullopt;
        const Strings ends = split(piece.substr(0, end), '-');
        const auto is_long = [](auto& part) { return part.size() > 1 && to_number(part); };
        if (end != std::string::npos && ends.size() == 2 && any(ends, is_long)) return std::nullopt;
    }
    const bool pci_address = text.find_first_of("0123456789*") == 0;
    return contains(text, ':') && !pci_address ? std::nullopt : parse_name(text);
}

std::optional<PortName> parse_port(const std::string& text) {
    const Strings parts = split(text, ':');
    const int number = parts.size() == 2 ? parse_small_number(parts[1]).value_or(0) : 0;
    const bool named = !parts[0].empty() && keep_characters(parts[0], "._-") == parts[0];
    if (!named || (parts.size() > 1 && number == 0)) return std::nullopt;
    return PortName{parts[0], number};
}

// A failure's code is taken too, since `health` makes warnings of some.
std::optional<Code> parse_warning(const std::string& text) {
    const auto code = parse_code(text);
    return code && can_fail(*code) ? code : std::nullopt;
}

std::optional<std::int64_t> parse_rate(std::string_view text) {
    const auto rate = to_quantity(text);
    if (!rate || !one_of(rate->unit, {"", "g", "gb", "gbps", "gb/s", "gb/sec", "gbit", "gbit/s"})) {
        return std::nullopt;
    }
    return rate->thousandths;
}

std::optional<Milliseconds> parse_duration(std::string_view text) {
    constexpr std::int64_t longest = 600'000;
    const auto time = to_quantity(text);
    if (!time || time->thousandths > longest * 1000) return std::nullopt;
    std::int64_t count = 0;
    if (time->unit == "ms") count = time->thousandths / 1000;
    if (one_of(time->unit, {"", "s", "sec", "second", "seconds"})) count = time->thousandths;
    if (one_of(time->unit, {"m", "min"})) count = time->thousandths * 60;
    if (count < 1 || count > longest) return std::nullopt;
    return Milliseconds(count);
}

constexpr std::int64_t whole_share = 100'000;

std::optional<DrainLimit> parse_drain_limit(std::string_view text) {
    if (const auto count = parse_small_number(text)) return DrainLimit{*count, false};
    const auto share = to_quantity(text);
    if (!share || share->unit != "%" || share->thousandths > whole_share) return std::nullopt;
    return DrainLimit{share->thousandths, true};
}

std::string shown(Milliseconds time) {
    const std::int64_t count = time.count();
    return count % 1000 == 0 ? std::to_string(count / 1000) + "s" : std::to_string(count) + "ms";
}

std::string shown(const std::string& text) { return text; }
std::string shown(int number) { return std::to_string(number); }
std::string shown(std::int64_t rate) { return thousandths(rate); }
std::string shown(Limit size) { return canonical_size(size); }
std::string shown(const PortName& port) { return port.text(); }
std::string shown(const DrainLimit& limit) { return limit.text(); }

template <class Enum, class = decltype(name_of(Enum()))>
std::string shown(Enum value) {
    return name_of(value);
}

template <class Value>
std::string shown(const std::optional<Value>& value) {
    return value ? shown(*value) : unset;
}

template <class Value>
std::string shown(const std::vector<Value>& values) {
    return values.empty() ? unset
                          : join(mapped(values, [](const Value& one) { return shown(one); }), ",");
}

template <auto member>
std::string show_member(const Settings& all) {
    return shown(all.*member);
}

// Of a list, `parse` reads one item. A choice takes what follows the colon in its meaning.
template <auto member, auto parse>
Setting row(std::string_view key, std::string_view meaning, std::string_view takes = "",
            decltype(Setting::show) show = show_member<member>) {
    const auto read = [](Settings& all, auto& text) { return assign(all.*member, text, parse); };
    return {key, meaning, takes.empty() ? trim(meaning.substr(meaning.find(':') + 1)) : takes, read,
            show};
}

}  // namespace

std::optional<Mode> parse_mode(std::string_view text) { return choice<Mode>(text); }

std::string names_of(const std::vector<Mode>& modes) {
    return modes.empty() ? "none" : shown(modes);
}

std::string PortName::text() const {
    return number == 0 ? device : device + ":" + std::to_string(number);
}

std::size_t DrainLimit::out_of(std::size_t nodes) const {
    const std::int64_t scaled = amount * static_cast<std::int64_t>(nodes);
    return static_cast<std::size_t>(is_share ? (scaled + whole_share - 1) / whole_share : amount);
}

std::string DrainLimit::text() const {
    return is_share ? thousandths(amount) + "%" : std::to_string(amount);
}

const std::vector<Setting>& setting_table() {
    using S = Settings;
    static const std::vector<Setting> table{
        row<&S::mode, parse_mode>("mode", "off, observe, fix, strict or fabric"),
        row<&S::user_modes, parse_mode>("user_modes", "the modes that users may pick",
                                        "a list of off, observe, fix, strict and fabric, or none",
                                        [](const S& s) { return names_of(s.user_modes); }),
        row<&S::memlock, parse_size>("memlock", "raise the locked-memory limit to this", a_size),
        row<&S::min_memlock, parse_size>(
            "min_memlock", "fail if the limit is lower than this", a_size,
            [](const S& s) { return canonical_size(s.needed_memlock()); }),
        row<&S::nofile, parse_count>(
            "nofile", "raise the limit on open files to this", "a number, or unlimited",
            [](const S& s) { return s.nofile ? canonical_count(*s.nofile) : unset; }),
        row<&S::stack, parse_size>("stack", "raise the stack limit to this", a_size),
        row<&S::link_layer, choice<LinkChoice>>("link_layer",
                                                "the ports for jobs: auto, infiniband or ethernet"),
        row<&S::min_ports, parse_small_number>(
            "min_ports", "how many usable ports the node must have", "a number"),
        row<&S::ports, parse_port>("ports", "ports that must be usable",
                                   "a list such as mlx5_0:1,mlx5_1"),
        row<&S::min_rate, parse_rate>("min_rate", "Gb/s that each port must reach",
                                      "a number of Gb/s, such as 100"),
        row<&S::ignore_devices, parse_glob>(
            "ignore_devices", "devices never to read or open",
            "shell globs of whole devices, such as mlx5_[4-9],mlx5_10,irdma*"),
        row<&S::ignore, parse_code>("ignore", "finding codes to drop",
                                    "a list of finding codes such as shm-low,mtt-low"),
        row<&S::fail, parse_warning>(
            "fail", "warnings to treat as failures",
            "a list of the codes of warnings, other than config-invalid, such as shm-low,mtt-low"),
        row<&S::check_jobs, choice<JobChoice>>("check_jobs",
                                               "the jobs to check: all or multi-node"),
        row<&S::whole_job, choice<WholeJob>>("whole_job",
                                             "check a job's nodes: auto, no, nodes or fabric"),
        row<&S::requeue, parse_small_number>(
            "requeue", "how often a batch job may move to other nodes", "a number, such as 2"),
        row<&S::drain, choice<DrainChoice>>("drain", "drain a broken node: auto, no or yes"),
        row<&S::drain_limit, parse_drain_limit>("drain_limit", "how many nodes may be drained",
                                                "a number of nodes, or a share such as 10%"),
        row<&S::health_user, parse_name>(
            "health_user", "the user that `health` tries the adapters as", "a user's name"),
        row<&S::probe, choice<Depth>>("probe", "how far to try adapters: none, quick or full"),
        row<&S::timeout, parse_duration>("timeout", "time allowed for the whole check",
                                         "a time such as 5s or 500ms, up to 600s"),
        row<&S::fabric_timeout, parse_duration>("fabric_timeout", "time allowed for `fabric`",
                                                "a time such as 30s, up to 600s"),
        row<&S::max_flaps, parse_positive>(
            "max_flaps", "warn of a port that goes down this often in a day", "a number from 1 up"),
        row<&S::state_dir, parse_folder>("state_dir", "where `health` keeps its history",
                                         "an absolute path of letters, digits and ._-+@:/"),
    };
    return table;
}

}  // namespace ibp
