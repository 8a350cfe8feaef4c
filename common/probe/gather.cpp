// The caller's side of the probe: it starts the worker, and reads its reply.

#include <ctime>

#include "model/capture.h"
#include "os/identity.h"
#include "os/privilege.h"
#include "os/process.h"
#include "probe/probe.h"
#include "probe/reply.h"

namespace ibp {
namespace {

void take_on(Limit memlock) {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = std::min(value_of(memlock), limit.rlim_max);
    setrlimit(RLIMIT_MEMLOCK, &limit);
}

void decode_line(std::string_view line, Survey& survey) {
    const auto json = keyed::Json::parse(line.begin(), line.end(), nullptr, false);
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

Facts gather(const Plan& plan, const std::optional<Limits>& limits, const ProbeOptions& options,
             Deadline deadline) {
    const Settings& settings = plan.settings();
    const bool live = options.sysroot.empty();
    Facts facts;
    facts.limits = limits;
    if (live) facts.time = std::time(nullptr);
    if (!plan.checks) return facts;
    facts.time_allowed = settings.timeout;
    facts.exempt = limits && exempt_from_memlock();
    facts.container = live && in_container();
    facts.asked = options.asked;
    facts.redirects = options.pci.redirects;
    const Variables environment = options.in_job ? variables_where(is_for_the_check) : Variables();
    for (const auto& [name, value] : environment) {
        if (contains(job_variables, name)) facts.environment[name] = printable(value);
    }
    if (!plan.probes(limits)) return facts;

    facts.depth = live ? settings.probe : Depth::none;
    const auto work = [&] {
        if (limits) take_on(limits->memlock);
        probe(settings, options, environment);
    };
    const ChildResult reply = run_worker(work, deadline);
    Survey& survey = facts.survey.emplace(decode(reply.output));
    survey.timed_out = reply.timed_out;
    if (survey.failure.empty() && !survey.finished()) survey.failure = reply.failure;
    return facts;
}

}  // namespace ibp
