#include "launch/gather.h"

#include <unistd.h>

#include "model/facts_keys.h"
#include "model/variables.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"
#include "probe/privileged/history_file.h"
#include "probe/privileged/pci_config.h"
#include "probe/reply.h"
#include "probe/sysfs/gpus.h"
#include "settings/load.h"

namespace ibp {
namespace {

ChildResult start_probe(const ProbeRequest& request, Vantage::Start start, Deadline deadline) {
    if (start == Vantage::Start::spawn) {
        return Child({"/proc/self/exe", worker_subcommand, write_request(request), request.user},
                     {})
            .finish(deadline);
    }
    const auto run = run_worker;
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

PciConfig look_at_pci(const Tree& tree, const Settings& settings, Deadline deadline) {
    if ((tree.live() && geteuid() != 0) || !may_have_gpus(tree)) return {};
    const auto work = [&] {
        write_all(channel_fd, keyed::write(read_pci_config(tree, settings.ignore_devices)).dump());
    };
    return keyed::parse<PciConfig>(run_worker(work, deadline).output).value_or(PciConfig());
}

void ask_about_enforcement(ProbeRequest& request) {
    const std::string command = real_path("/proc/self/exe");
    request.plugstack_sample =
        command.substr(0, command.rfind('/')) + "/../share/ib-preflight/plugstack.conf";
    request.slurm_conf = environment_value("SLURM_CONF");
}

// The probe, and around it what the vantage asks for beyond a launch's check. Each of those parts
// has a quarter of the time, so one that hangs leaves the probe enough.
void survey_node(const Settings& settings, const Vantage& vantage, ProbeRequest request,
                 Facts& facts) {
    const Deadline deadline(settings.timeout);
    const Milliseconds patience = settings.timeout / 4;
    for (const PortName& port : settings.ports) request.wanted_devices.push_back(port.device);
    request.slots = vantage.slots;
    request.gpus = vantage.gpus;
    request.counters = vantage.counters;
    if (vantage.enforcement) ask_about_enforcement(request);
    if (vantage.pci_config) {
        PciConfig config = look_at_pci(Tree(vantage.sysroot), settings, Deadline(patience));
        request.nvswitch_devices = std::move(config.nvswitch_devices);
        facts.redirects = std::move(config.redirects);
    }
    std::optional<HistoryFile> file;
    if (vantage.counters) {
        file.emplace(settings.state_dir, patience);
        request.refusing_ports = refusing_ports(file->history(), this_moment());
    }

    Survey& survey = facts.survey.emplace(survey_of(start_probe(request, vantage.start, deadline)));
    const auto was_read = [](const Adapter& adapter) { return !adapter.readings.empty(); };
    if (!file || !any(survey.adapters, was_read)) return;
    remember(file->history(), survey, this_moment());
    facts.history_error = printable(file->save());
}

}  // namespace

Survey survey_of(const ChildResult& reply) {
    Survey survey = decode(reply.output);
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
    facts.switched_off = vantage.enforcement && switched_off();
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
    survey_node(settings, vantage, request, facts);
}

bool serve_probe(const Strings& arguments) {
    auto request = arguments.size() == 2 ? read_request(arguments[0]) : std::nullopt;
    if (!request) return false;
    request->user = arguments[1];
    isolate();
    probe(*request);
    return true;
}

}  // namespace ibp
