#include "probe/reply.h"

#include "model/capture.h"

namespace ibp {
namespace {

using keyed::Json;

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
