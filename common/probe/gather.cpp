#include <ctime>

#include "os/privilege.h"
#include "os/process.h"
#include "probe/probe.h"
#include "probe/reply.h"

namespace ibp {
namespace {

Variables variables_for_the_check() {
    Variables found;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (!is_for_the_check(text)) continue;
        found.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return found;
}

void take_on(Limit memlock) {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = std::min(value_of(memlock), limit.rlim_max);
    setrlimit(RLIMIT_MEMLOCK, &limit);
}

}  // namespace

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
    const Variables environment = options.in_job ? variables_for_the_check() : Variables();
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
