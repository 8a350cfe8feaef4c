#include "preflight/gather.h"

#include <unistd.h>

#include "model/variables.h"
#include "os/identity.h"
#include "os/process.h"
#include "probe/reply.h"

namespace ibp {
namespace {

Reply start_probe(const ProbeRequest& request, Vantage::Start start, Deadline deadline) {
    if (start == Vantage::Start::spawn) {
        return spawn_worker(
            {"/proc/self/exe", worker_subcommand, write_request(request), request.user}, {},
            deadline);
    }
    const auto run = start == Vantage::Start::fork ? run_worker : run_supervised;
    return run([&] { probe(request); }, deadline);
}

Variables variables_for_the_check() {
    Variables found;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (!is_for_the_check(text)) continue;
        found.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return found;
}

}  // namespace

Survey survey_of(const Reply& reply) {
    Survey survey = decode(reply.text);
    survey.timed_out = reply.timed_out;
    if (survey.failure.empty() && !survey.finished()) survey.failure = printable(reply.failure);
    return survey;
}

void gather(const Settings& settings, const Vantage& vantage, Facts& facts) {
    const std::optional<Limits>& limits = facts.limits;
    facts.time_allowed = settings.timeout;
    facts.exempt = limits && one_of(vantage.user, {"", "root"}) && exempt_from_memlock();
    facts.container = vantage.sysroot.empty() && in_container();
    facts.asked = vantage.asked;
    const Variables environment = vantage.environment ? variables_for_the_check() : Variables();
    for (const auto& [name, value] : environment) {
        if (contains(job_variables, name)) facts.environment[name] = printable(value);
    }
    if (!settings.calls_for_probe(limits)) return;

    ProbeRequest request{
        vantage.user,           vantage.group,
        vantage.sysroot,        limits ? limits->memlock : Limit{0},
        settings.probe,         std::min(settings.needed_memlock(), Limit{512 * MiB}),
        settings.ignore_devices};
    request.for_a_job = vantage.environment || vantage.asked;
    request.asked = vantage.asked;
    request.environment = environment;
    facts.depth = vantage.sysroot.empty() ? settings.probe : Depth::none;
    facts.survey = survey_of(start_probe(request, vantage.start, Deadline(settings.timeout)));
}

bool serve_probe(const Strings& arguments) {
    auto request = arguments.size() == 2 ? read_request(arguments[0]) : std::nullopt;
    if (!request) return false;
    request->user = arguments[1];
    leave_the_caller_behind();
    probe(*request);
    return true;
}

}  // namespace ibp
