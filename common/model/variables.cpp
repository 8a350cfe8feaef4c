#include "model/variables.h"

#include <cstdlib>

namespace ibp {

std::string describe(const Assignment& assignment) {
    const std::string place = " (" + assignment.file + ":" + std::to_string(assignment.line) + ")";
    return assignment.name + "=" + excerpt(assignment.value) +
           (assignment.file.empty() ? "" : place);
}

JobSettings::JobSettings(const Variables& environment, const std::vector<Assignment>& from_files) {
    for (const auto& [name, value] : environment) all_.emplace(name, Assignment{name, value});
    for (const Assignment& assignment : from_files) all_.emplace(assignment.name, assignment);
}

bool JobSettings::has_any(std::string_view prefix) const {
    return any(all_, [&](const auto& entry) { return starts_with(entry.first, prefix); });
}

std::optional<Forced> JobSettings::number(const std::string& name) const {
    const std::string text = value(name);
    const bool nccl = starts_with(name, "NCCL_");
    const bool hexadecimal = name == "UCX_IB_PKEY";
    if (text.empty() || (hexadecimal && !starts_with(lower(text), "0x"))) return std::nullopt;
    char* end = nullptr;
    const long number = std::strtol(text.c_str(), &end, nccl ? 0 : hexadecimal ? 16 : 10);
    // Both ignore what follows a number. To NCCL, what does not start with one is 0.
    if (number < 0 || (!nccl && end == text.c_str())) return std::nullopt;
    return Forced{static_cast<int>(std::min(number, 1L << 16)), describe((*this)[name])};
}

JobSettings settings_of_job(const Facts& facts) {
    if (!facts.survey) return {facts.environment};
    return {facts.environment, facts.survey->job.assignments};
}

}  // namespace ibp
