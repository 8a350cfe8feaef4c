#include "settings/settings.h"

namespace ibp {
namespace {

// In the order of their enums.
constexpr std::array link_names{"auto", "infiniband", "ethernet"};
constexpr std::array job_names{"all", "multi-node"};
constexpr std::array whole_job_names{"auto", "no", "nodes", "fabric"};
constexpr std::array drain_names{"auto", "no", "yes"};

constexpr std::string_view a_size =
    "a size with its unit, such as 512M, or unlimited (a bare number could be KiB or bytes)";
constexpr const char* unset = "unset";

template <class Enum, class Names>
std::optional<Enum> choice(const Names& names, std::string_view text) {
    const auto found = std::find(names.begin(), names.end(), lower(trim(text)));
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
}

template <class Names, class Enum>
std::string name_in(const Names& names, Enum value) {
    return names.at(static_cast<std::size_t>(value));
}

bool means_unset(const std::string& text) { return one_of(lower(text), {"", unset, "none"}); }

template <class Target, class Value>
bool assign(Target& target, const std::optional<Value>& value) {
    if (value) target = *value;
    return value.has_value();
}

template <class Value, class Parse>
bool assign_optional(std::optional<Value>& target, const std::string& text, Parse parse) {
    target.reset();
    return means_unset(text) || assign(target, parse(text));
}

template <class Value, class Parse>
bool assign_list(std::vector<Value>& target, const std::string& text, Parse parse) {
    target.clear();
    const Strings list = nonempty_pieces(join(split(lower(text), ' '), ","), ',');
    if (means_unset(join(list, ","))) return true;
    for (const std::string& item : list) {
        if (!assign(target.emplace_back(), parse(item))) return false;
    }
    return true;
}

template <class Value, class Show>
std::string show_optional(const std::optional<Value>& value, Show show) {
    return value ? show(*value) : unset;
}

template <class Value, class Show>
std::string show_list(const std::vector<Value>& values, Show show) {
    Strings shown;
    for (const Value& value : values) shown.push_back(show(value));
    return values.empty() ? unset : join(shown, ",");
}

std::optional<int> parse_small_number(std::string_view text) {
    const auto number = to_number<int>(text);
    return number && *number >= 0 ? number : std::nullopt;
}

// A user's or a device's name, or a glob of those.
std::optional<std::string> parse_name(const std::string& text) {
    if (text.empty() || text.size() > 256 || keep_characters(text, "._-:@+\\$*?[]!^") != text) {
        return std::nullopt;
    }
    return text;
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
        const auto long_number = [](const std::string& part) {
            return part.size() > 1 && to_number(part);
        };
        if (end != std::string::npos && ends.size() == 2 && any(ends, long_number)) {
            return std::nullopt;
        }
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
    if (!code || severity_of(*code) == Severity::note || code == Code::config_invalid) {
        return std::nullopt;
    }
    return code;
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

std::string canonical_duration(Milliseconds time) {
    const std::int64_t count = time.count();
    return count % 1000 == 0 ? std::to_string(count / 1000) + "s" : std::to_string(count) + "ms";
}

}  // namespace

std::optional<Mode> parse_mode(std::string_view text) {
    return choice<Mode>(words_for(Mode()), text);
}

std::string name_of(Mode mode) { return name_in(words_for(Mode()), mode); }

std::string name_of(Depth depth) { return name_in(words_for(Depth()), depth); }

std::string names_of(const std::vector<Mode>& modes) {
    return modes.empty() ? "none" : show_list(modes, [](Mode mode) { return name_of(mode); });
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
    using Text = const std::string&;
    static const std::vector<Setting> table{
        {"mode", "off, observe, fix, strict or fabric", "off, observe, fix, strict or fabric",
         [](S& s, Text v) { return assign(s.mode, parse_mode(v)); },
         [](const S& s) { return name_of(s.mode); }},
        {"user_modes", "the modes that users may pick",
         "a list of off, observe, fix, strict and fabric, or none",
         [](S& s, Text v) { return assign_list(s.user_modes, v, parse_mode); },
         [](const S& s) { return names_of(s.user_modes); }},
        {"memlock", "raise the locked-memory limit to this", a_size,
         [](S& s, Text v) { return assign(s.memlock, parse_size(v)); },
         [](const S& s) { return canonical_size(s.memlock); }},
        {"min_memlock", "fail if the limit is lower than this", a_size,
         [](S& s, Text v) { return assign_optional(s.min_memlock, v, parse_size); },
         [](const S& s) { return canonical_size(s.needed_memlock()); }},
        {"nofile", "raise the limit on open files to this", "a number, or unlimited",
         [](S& s, Text v) { return assign_optional(s.nofile, v, parse_count); },
         [](const S& s) { return show_optional(s.nofile, canonical_count); }},
        {"stack", "raise the stack limit to this", a_size,
         [](S& s, Text v) { return assign_optional(s.stack, v, parse_size); },
         [](const S& s) { return show_optional(s.stack, canonical_size); }},
        {"link_layer", "the ports for jobs: auto, infiniband or ethernet",
         "auto, infiniband or ethernet",
         [](S& s, Text v) { return assign(s.link_layer, choice<LinkChoice>(link_names, v)); },
         [](const S& s) { return name_in(link_names, s.link_layer); }},
        {"min_ports", "how many usable ports the node must have", "a number",
         [](S& s, Text v) { return assign_optional(s.min_ports, v, parse_small_number); },
         [](const S& s) {
             return show_optional(s.min_ports, [](int n) { return std::to_string(n); });
         }},
        {"ports", "ports that must be usable", "a list such as mlx5_0:1,mlx5_1",
         [](S& s, Text v) { return assign_list(s.ports, v, parse_port); },
         [](const S& s) { return show_list(s.ports, [](const PortName& p) { return p.text(); }); }},
        {"min_rate", "Gb/s that each port must reach", "a number of Gb/s, such as 100",
         [](S& s, Text v) { return assign_optional(s.min_rate, v, parse_rate); },
         [](const S& s) { return show_optional(s.min_rate, thousandths); }},
        {"ignore_devices", "devices never to read or open",
         "shell globs of whole devices, such as mlx5_[4-9],mlx5_10,irdma*",
         [](S& s, Text v) { return assign_list(s.ignore_devices, v, parse_glob); },
         [](const S& s) { return show_list(s.ignore_devices, printable); }},
        {"ignore", "finding codes to drop", "a list of finding codes such as shm-low,mtt-low",
         [](S& s, Text v) { return assign_list(s.ignore, v, parse_code); },
         [](const S& s) { return show_list(s.ignore, [](Code code) { return name_of(code); }); }},
        {"fail", "warnings to treat as failures",
         "a list of the codes of warnings, other than config-invalid, such as shm-low,mtt-low",
         [](S& s, Text v) { return assign_list(s.fail, v, parse_warning); },
         [](const S& s) { return show_list(s.fail, [](Code code) { return name_of(code); }); }},
        {"check_jobs", "the jobs to check: all or multi-node", "all or multi-node",
         [](S& s, Text v) { return assign(s.check_jobs, choice<JobChoice>(job_names, v)); },
         [](const S& s) { return name_in(job_names, s.check_jobs); }},
        {"whole_job", "check a job's nodes: auto, no, nodes or fabric", "auto, no, nodes or fabric",
         [](S& s, Text v) { return assign(s.whole_job, choice<WholeJob>(whole_job_names, v)); },
         [](const S& s) { return name_in(whole_job_names, s.whole_job); }},
        {"requeue", "how often a batch job may move to other nodes", "a number, such as 2",
         [](S& s, Text v) { return assign(s.requeue, parse_small_number(v)); },
         [](const S& s) { return std::to_string(s.requeue); }},
        {"drain", "drain a broken node: auto, no or yes", "auto, no or yes",
         [](S& s, Text v) { return assign(s.drain, choice<DrainChoice>(drain_names, v)); },
         [](const S& s) { return name_in(drain_names, s.drain); }},
        {"drain_limit", "how many nodes may be drained",
         "a number of nodes, or a share such as 10%",
         [](S& s, Text v) { return assign(s.drain_limit, parse_drain_limit(v)); },
         [](const S& s) { return s.drain_limit.text(); }},
        {"health_user", "the user that `health` tries the adapters as", "a user's name",
         [](S& s, Text v) { return assign(s.health_user, parse_name(v)); },
         [](const S& s) { return s.health_user; }},
        {"probe", "how far to try adapters: none, quick or full", "none, quick or full",
         [](S& s, Text v) { return assign(s.probe, choice<Depth>(words_for(Depth()), v)); },
         [](const S& s) { return name_of(s.probe); }},
        {"timeout", "time allowed for the whole check", "a time such as 5s or 500ms, up to 600s",
         [](S& s, Text v) { return assign(s.timeout, parse_duration(v)); },
         [](const S& s) { return canonical_duration(s.timeout); }},
        {"fabric_timeout", "time allowed for `fabric`", "a time such as 30s, up to 600s",
         [](S& s, Text v) { return assign(s.fabric_timeout, parse_duration(v)); },
         [](const S& s) { return canonical_duration(s.fabric_timeout); }},
        {"max_flaps", "warn of a port that goes down this often in a day", "a number from 1 up",
         [](S& s, Text v) { return assign(s.max_flaps, parse_small_number(v)) && s.max_flaps > 0; },
         [](const S& s) { return std::to_string(s.max_flaps); }},
        {"state_dir", "where `health` keeps its history",
         "an absolute path of letters, digits and ._-+@:/",
         [](S& s, Text v) { return assign(s.state_dir, parse_folder(v)); },
         [](const S& s) { return s.state_dir; }},
    };
    return table;
}

}  // namespace ibp
