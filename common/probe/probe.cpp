#include "probe/probe.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <stdexcept>

#include "os/child.h"
#include "os/fd.h"
#include "os/files.h"
#include "probe/exercise.h"
#include "probe/job/job_facts.h"
#include "probe/lanes.h"
#include "probe/sysfs/cards.h"
#include "probe/sysfs/dat_conf.h"
#include "probe/sysfs/gpus.h"
#include "probe/sysfs/host.h"
#include "probe/sysfs/link_counters.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

struct Context {
    const Settings& settings;
    const ProbeOptions& options;
    Tree tree;
    std::vector<Adapter> devices = {};
    bool gids_are_shown = true;
    std::map<std::string, std::string> uverbs = {};
    Verbs verbs = {};
};

// libibverbs waits 5 s for a node that it may not open, and then gives a vague errno.
void open_device_node(const std::string& path, const std::string& sysfs_class, TrialLog& log) {
    send(log.adapter(), DeviceNode{path});
    log.begin(Step::node);
    if (Fd(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY))) return;

    const int error = errno;
    const std::string folder = path.substr(0, path.rfind('/'));
    struct stat status {};
    const bool barred = stat(path.c_str(), &status) != 0 && errno == EACCES;
    if (barred) stat(folder.c_str(), &status);
    const std::string numbers =
        Tree("").value("/sys/class/" + sysfs_class + "/" + base_name(path) + "/dev");
    send(log.adapter(),
         DeviceNode{barred ? folder : path, numbers, static_cast<int>(status.st_mode & ACCESSPERMS),
                    status.st_uid, status.st_gid});
    log.fail(error);
}

// What a job needs before it can open the device.
ibv_device* reach_device(const Context& context, const std::string& name, TrialLog& log) {
    const auto require = [&](bool present, Step step, int error = 0) {
        if (present) return;
        log.begin(step);
        log.fail(error);
    };
    const auto uverbs = context.uverbs.find(name);
    if (uverbs == context.uverbs.end() && context.uverbs.count("") > 0) {
        throw std::runtime_error("cannot tell whose " + context.uverbs.at("") + " is");
    }
    require(uverbs != context.uverbs.end(), Step::uverbs);
    open_device_node("/dev/infiniband/" + uverbs->second, "infiniband_verbs", log);
    // On Omni-Path, PSM2 and OPX go through a node of their own.
    if (starts_with(name, "hfi1_")) open_device_node("/dev/" + name, "hfi1_user", log);
    require(context.verbs.error.empty(), Step::library);
    require(context.verbs.devices != nullptr, Step::list, context.verbs.list_error);
    ibv_device* device = context.verbs.find(name);
    require(device != nullptr, Step::provider);
    return device;
}

bool is_for_nvswitch(const Context& context, const Adapter& device, const Hardware& hardware) {
    const auto names_it = [&](const PortName& port) {
        return is_named_by({port.device}, device.name, device.pci_address);
    };
    return (is_named_by(context.options.pci.nvswitch_devices, device.name, device.pci_address) ||
            manages_nvswitch(context.tree, device, hardware)) &&
           !any(context.settings.ports, names_it);
}

// Leaves the adapter's ports in `ports`, however the trial ends.
void try_adapter(const Context& context, TrialLog& log, std::vector<Port>& ports) {
    const std::string& name = context.devices[log.adapter()].name;
    const auto uverbs = context.uverbs.find(name);
    log.begin(Step::sysfs);
    const auto skipped = reason_to_skip(
        context.tree, name, uverbs != context.uverbs.end() || context.uverbs.count("") > 0);
    if (skipped != Adapter::Skipped::no) return send(log.adapter(), skipped);

    // First, so that a card whose firmware hangs on a port's files can still be identified.
    const Hardware hardware = read_hardware(context.tree, name);
    send(log.adapter(), hardware);
    if (is_for_nvswitch(context, context.devices[log.adapter()], hardware)) {
        return send(log.adapter(), Adapter::Skipped::nvswitch);
    }
    ports = read_ports(context.tree, name, context.gids_are_shown);
    for (const Port& port : ports) send(log.adapter(), port);
    if (!context.tree.live()) return;
    if (!any(ports, [](const Port& port) { return port.active() && !port.lacks_gid_table; })) {
        // It is not opened, but whether the job was given it matters.
        const std::string path =
            uverbs == context.uverbs.end() ? "" : "/dev/infiniband/" + uverbs->second;
        if (exists(path)) send(log.adapter(), DeviceNode{path});
        return;
    }

    ibv_device* device = reach_device(context, name, log);
    const Settings& settings = context.settings;
    if (settings.probe == Depth::none) return;
    exercise(context.verbs, device, ports, settings.probe,
             std::min(settings.needed_memlock(), Limit{512 * MiB}), log);
}

// After the trial has ended, so that a hang here costs nothing but this reading.
void send_counters(const Context& context, std::size_t adapter, const std::vector<Port>& ports) {
    if (!context.options.counters) return;
    const std::string& name = context.devices[adapter].name;
    for (const Port& port : ports) {
        const std::string port_name = name + ":" + std::to_string(port.number);
        if (contains(context.options.refusing_ports, port_name)) continue;
        if (const auto reading = read_counters(context.tree, name, port)) send(adapter, *reading);
    }
}

void probe_adapter(const Context& context, std::size_t adapter) {
    TrialLog log(adapter, context.devices[adapter].name);
    std::vector<Port> ports;
    try {
        try_adapter(context, log, ports);
        log.end(Trial::State::passed);
        send_counters(context, adapter, ports);
    } catch (const TrialLog::Stopped&) {
        send_counters(context, adapter, ports);
    } catch (const std::exception& error) {
        send_ending(adapter, error.what());
    }
}

// A lane releases one adapter before it takes the next, so each has the whole limit.
void probe_side_by_side(const Context& context, const std::vector<std::size_t>& adapters) {
    run_in_lanes(
        adapters.size(), [&](std::size_t item) { probe_adapter(context, adapters[item]); },
        [&](std::size_t item, const std::string& ending) { send_ending(adapters[item], ending); });
}

void survey(Context& context) {
    send(Stage::devices);
    context.devices = list_devices(context.tree);
    if (context.options.details) find_slots(context.tree, context.devices);
    std::vector<std::size_t> adapters;
    for (std::size_t i = 0; i < context.devices.size(); ++i) {
        Adapter& device = context.devices[i];
        if (is_named_by(context.settings.ignore_devices, device.name, device.pci_address)) {
            device.skipped = Adapter::Skipped::ignored;
        } else {
            adapters.push_back(i);
        }
        send(device);
    }
    for (const BareCard& card : find_bare_cards(context.tree)) send(card);
    if (adapters.empty()) return;

    Host host;
    read_host(context.tree, host);
    for (const StaleEntry& entry : find_stale_entries(context.tree)) send(entry);
    context.gids_are_shown = shows_gids(context.tree, context.devices);
    if (context.tree.live()) {
        send(Stage::library);
        context.verbs = load_verbs();
        // Only now, since libibverbs can have the kernel load ib_uverbs, as it would for a job.
        context.uverbs = list_uverbs(context.tree);
        host.library = context.verbs.path;
        host.library_error = context.verbs.error;
    }
    send(host);
    send(Stage::adapters);
    probe_side_by_side(context, adapters);
}

}  // namespace

void probe(const Settings& settings, const ProbeOptions& options, const Variables& environment) {
    try {
        Context context{settings, options, Tree(options.sysroot)};
        const Tree& tree = context.tree;
        survey(context);
        send(Stage::finished);
        // Only now, so that whatever goes wrong with these refuses no job.
        if (options.in_job || options.asked) {
            send(read_job_facts(tree, context.devices, environment, options.in_job, options.asked));
        }
        for (Gpus& gpus : options.details ? find_gpus(tree) : std::vector<Gpus>()) {
            gpus.access = find_access(tree, gpus.make);
            send(gpus);
        }
        if (options.find_unused_plugstack) send_unused_plugstack(options.find_unused_plugstack());
    } catch (const std::exception& error) {
        send_failure(error.what());
    }
}

}  // namespace ibp
