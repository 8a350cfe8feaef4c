#include "probe/wire.h"

#include <climits>
#include <tuple>

#include "os/files.h"
#include "os/supervisor.h"

namespace ibp {
namespace {

// No record has more than five text fields, so a line stays under PIPE_BUF.
constexpr std::size_t most_field_bytes = 700;
constexpr std::size_t most_ports = 255;
constexpr std::size_t most_stale_entries = 256;

// Each record's kind and fields, for both directions.
auto fields(Listed& r) { return std::tie("listed", r.name, r.skipped); }
auto fields(Skipped& /*unused*/) { return std::tie("skipped"); }
auto fields(Died& r) { return std::tie("died", r.ending); }
auto fields(Progress& r) { return std::tie("progress", r.action, r.failure, r.finished); }
auto fields(Hardware& r) { return std::tie("hardware", r.driver, r.firmware, r.pcie, r.pcie_rate); }
auto fields(DeviceNode& r) { return std::tie("node", r.path, r.numbers, r.mode, r.owner, r.group); }
auto fields(BareCard& r) { return std::tie("card", r.address, r.bound_driver, r.module, r.fabric); }
auto fields(StaleEntry& r) { return std::tie("stale", r.file, r.what); }
auto fields(Port& r) {
    return std::tie("port", r.number, r.state, r.physical, r.link_layer, r.rate, r.gid_prefix,
                    r.netdev, r.address_gid, r.lacks_address);
}
auto fields(Trial& r) {
    return std::tie("trial", r.state, r.step, r.action, r.pinned, r.error, r.detail);
}
auto fields(Host& r) {
    return std::tie("host", r.library, r.library_error, r.memory, r.page_size, r.log_num_mtt,
                    r.log_mtts_per_seg, r.shm_free, r.lacks_rdma_cm);
}

std::string field_text(const std::string& text) {
    return printable(text).substr(0, most_field_bytes);
}

template <class Number>
std::string field_text(Number number) {
    return std::to_string(static_cast<std::int64_t>(number));
}

bool read_field(const std::string& text, std::string& field) {
    field = field_text(text);
    return true;
}

template <class Number>
bool read_field(const std::string& text, Number& field) {
    // Bounded, so that no arithmetic on a fact can overflow.
    std::int64_t least = -1;
    std::int64_t most = std::is_same_v<Number, int> ? 1 << 20 : std::int64_t{1} << 56;
    if constexpr (std::is_enum_v<Number>) least = 0;
    if constexpr (std::is_same_v<Number, Step>) most = static_cast<int>(Step::close);
    if constexpr (std::is_same_v<Number, Trial::State>) most = static_cast<int>(Trial::State::died);
    const auto number = to_number(text);
    if (number) field = static_cast<Number>(std::clamp(*number, least, most));
    return number.has_value();
}

template <class Record>
std::optional<Record> read(const Strings& line) {
    Record record;
    const bool good = std::apply(
        [&](const char* kind, auto&... field) {
            [[maybe_unused]] std::size_t at = 2;
            return line[0] == kind && line.size() >= 2 + sizeof...(field) &&
                   (read_field(line[at++], field) && ...);
        },
        fields(record));
    return good ? std::optional(record) : std::nullopt;
}

template <class Record>
void read_into(Record& target, const Strings& line) {
    if (const auto record = read<Record>(line)) target = *record;
}

template <class Record>
void read_into(std::vector<Record>& target, const Strings& line, std::size_t most) {
    const auto record = read<Record>(line);
    if (record && target.size() < most) target.push_back(*record);
}

void decode_line(Adapter& adapter, const Strings& line) {
    read_into(adapter.hardware, line);
    read_into(adapter.node, line);
    read_into(adapter.trial, line);
    read_into(adapter.ports, line, most_ports);
    if (read<Skipped>(line)) adapter.skipped = true;
    const auto died = read<Died>(line);
    if (died && adapter.trial.state == Trial::State::running) {
        adapter.trial.state = Trial::State::died;
        adapter.trial.detail = died->ending;
    }
}

void decode_line(Survey& survey, const Strings& line) {
    read_into(survey.host, line);
    read_into(survey.bare_cards, line, most_devices);
    read_into(survey.stale_entries, line, most_stale_entries);
    const auto listed = read<Listed>(line);
    if (listed && survey.adapters.size() < most_devices) {
        Adapter& adapter = survey.adapters.emplace_back();
        adapter.name = listed->name;
        adapter.skipped = listed->skipped;
    }
    if (const auto progress = read<Progress>(line)) {
        if (!progress->action.empty()) survey.action = progress->action;
        survey.failure = progress->failure;
        survey.finished = progress->finished;
    }
    const std::size_t index = to_number<std::size_t>(line[1]).value_or(most_devices);
    if (index < survey.adapters.size()) decode_line(survey.adapters[index], line);
}

}  // namespace

template <class Record>
std::string encode(Record record, std::size_t adapter) {
    return std::apply(
        [&](const char* kind, const auto&... field) {
            return join({kind, std::to_string(adapter), field_text(field)...}, "\t") + "\n";
        },
        fields(record));
}

template <class Record>
void send(const Record& record, std::size_t adapter) {
    write_all(reply_fd, encode(record, adapter));
}

#define IBP_RECORD(Record)                            \
    template std::string encode(Record, std::size_t); \
    template void send(const Record&, std::size_t)
IBP_RECORD(Listed);
IBP_RECORD(Skipped);
IBP_RECORD(Died);
IBP_RECORD(Progress);
IBP_RECORD(Hardware);
IBP_RECORD(DeviceNode);
IBP_RECORD(BareCard);
IBP_RECORD(StaleEntry);
IBP_RECORD(Port);
IBP_RECORD(Trial);
IBP_RECORD(Host);

Survey decode(std::string_view reply) {
    Survey survey;
    for (std::size_t end = 0; (end = reply.find('\n')) != std::string_view::npos;) {
        const Strings line = end < PIPE_BUF ? split(reply.substr(0, end), '\t') : Strings{};
        if (line.size() >= 2) decode_line(survey, line);
        reply.remove_prefix(end + 1);
    }
    return survey;
}

}  // namespace ibp
