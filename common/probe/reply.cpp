#include "probe/reply.h"

#include "model/capture.h"
#include "model/facts_keys.h"
#include "os/child.h"
#include "os/files.h"

namespace ibp {
namespace {

using keyed::Json;

template <class Value>
std::string member(const char* key, const Value& value) {
    return "\"" + std::string(key) + "\":" + keyed::write(value).dump();
}

template <class Value>
void send_line(const char* key, const Value& value) {
    write_all(channel_fd, "{" + member(key, value) + "}\n");
}

template <class Value>
void send_line(std::size_t adapter, const char* key, const Value& value) {
    write_all(channel_fd,
              "{\"adapter\":" + std::to_string(adapter) + "," + member(key, value) + "}\n");
}

void decode_line(std::string_view line, Survey& survey) {
    const Json json = Json::parse(line.begin(), line.end(), nullptr, false);
    const auto index = json.find("adapter");
    if (index == json.end()) return keyed::read(json, survey);
    const auto adapter = keyed::read_number<std::size_t>(*index);
    if (adapter < survey.adapters.size()) keyed::read(json, survey.adapters[adapter]);
}

// The complete lines, less each trial that a later one of the same adapter replaces. Those are most
// of a reply, and parsing them would be most of the caller's work.
std::vector<std::string_view> lines_that_count(std::string_view reply) {
    std::vector<std::string_view> lines;
    std::map<std::string_view, std::size_t> last_trials;
    for (std::size_t end = 0; (end = reply.find('\n')) != std::string_view::npos;) {
        const std::string_view line = reply.substr(0, end);
        reply.remove_prefix(end + 1);
        const std::size_t key = line.find(",\"trial\":");
        std::size_t place = lines.size();
        if (starts_with(line, "{\"adapter\":") && key != std::string_view::npos) {
            place = last_trials.emplace(line.substr(0, key), place).first->second;
        }
        lines.resize(std::max(lines.size(), place + 1));
        lines[place] = line;
    }
    return lines;
}

}  // namespace

void send(Stage stage) { send_line("stage", stage); }
void send(const Adapter& listed) { send_line("adapters", std::vector{listed}); }
void send(const BareCard& card) { send_line("bare_cards", std::vector{card}); }
void send(const StaleEntry& entry) { send_line("stale_entries", std::vector{entry}); }
void send(const Host& host) { send_line("host", host); }
void send(const JobFacts& job) { send_line("job", job); }
void send(const Gpus& gpus) { send_line("gpus", std::vector{gpus}); }
void send_unused_plugstack(const std::string& path) { send_line("unused_plugstack", path); }
void send_failure(const std::string& failure) { send_line("failure", failure); }

void send(std::size_t adapter, Adapter::Skipped skipped) { send_line(adapter, "skipped", skipped); }
void send(std::size_t adapter, const Port& port) { send_line(adapter, "ports", std::vector{port}); }
void send(std::size_t adapter, const DeviceNode& node) { send_line(adapter, "device_node", node); }
void send(std::size_t adapter, const Trial& trial) { send_line(adapter, "trial", trial); }
void send(std::size_t adapter, const Hardware& hardware) {
    send_line(adapter, "hardware", hardware);
}
void send(std::size_t adapter, const Reading& reading) {
    send_line(adapter, "readings", std::vector{reading});
}
void send_exhausted_cgroup(std::size_t adapter, const std::string& file) {
    send_line(adapter, "exhausted_cgroup", file);
}
void send_ending(std::size_t adapter, const std::string& ending) {
    send_line(adapter, "ending", ending);
}

Survey decode(std::string_view reply) {
    Survey survey;
    for (const std::string_view line : lines_that_count(reply)) {
        try {
            decode_line(line, survey);
        } catch (const keyed::Error& error) {
            // The line that was lost may be the one that told of a fault.
            survey.failure = std::string("its answer is damaged: line") + error.what();
            break;
        }
    }
    try {
        check_size(survey);
    } catch (const std::length_error& error) {
        survey = Survey();
        survey.failure = error.what();
    }
    return survey;
}

}  // namespace ibp
