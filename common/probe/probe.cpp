#include "probe/probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <new>

#include "os/child.h"
#include "os/fd.h"
#include "probe/exercise.h"
#include "probe/job/job_facts.h"
#include "probe/port_use.h"
#include "probe/sysfs/sysfs.h"

namespace ibp {
namespace {

constexpr std::size_t max_lanes = 32;
constexpr timespec stall{0, 25'000'000};

// In memory that the lanes share with their parent.
struct Board {
    std::atomic<std::size_t> taken{0};
    std::array<std::atomic<pid_t>, max_devices> worked_on_by{};
    std::atomic<std::size_t> roce_ports{0};  // that have an address
    std::array<std::atomic<bool>, max_devices> on_infiniband{};
};

Board& new_board() {
    void* memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::runtime_error("mmap: " + error_text(errno));
    return *new (memory) Board;
}

void take_items(Board& board, std::size_t count, const std::function<void(std::size_t)>& work) {
    for (std::size_t item = 0; (item = board.taken++) < count;) {
        board.worked_on_by.at(item) = getpid();
        work(item);
        board.worked_on_by.at(item) = 0;
    }
}

// Tells whether a lane has been started.
bool start_lane(const Work& lane) {
    const pid_t child = fork();
    if (child != 0) return child > 0;
    die_with_parent();
    lane();
    _exit(0);
}

// Calls `work` with each number below `count`, in child processes that take one after another. Two
// are enough while they get on. More are started whenever they all stall or one dies, so no item's
// hang or crash keeps another from its turn. `died` is told of an item that took its process along.
void run_in_lanes(Board& board, std::size_t count, const std::function<void(std::size_t)>& work,
                  const std::function<void(std::size_t, const std::string&)>& died) {
    // With no other item to protect, the caller's caller can tell how this process ended.
    if (count == 1) return work(0);

    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, nullptr);
    const Work lane = [&] { take_items(board, count, work); };
    std::size_t lanes = 0;
    for (std::size_t wanted = 2; lanes > 0 || board.taken < count;) {
        while (lanes < wanted && board.taken < count && start_lane(lane)) ++lanes;
        if (lanes == 0) return lane();  // no process can be had

        const std::size_t taken = board.taken;
        sigtimedwait(&child_ended, nullptr, &stall);
        if (board.taken == taken) wanted = std::min(2 * wanted, max_lanes);
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0; --lanes) {
            for (std::size_t item = 0; item < count; ++item) {
                if (board.worked_on_by.at(item) == ended) died(item, describe_ending(status));
            }
        }
    }
}

struct Context {
    const Settings& settings;
    const ProbeOptions& options;
    Tree tree;
    Board& board;
    PortUse& port_use;
    std::vector<Adapter> devices = {};
    bool gids_are_shown = true;
    std::map<std::string, std::string> uverbs = {};
    Verbs verbs = {};
};

// libibverbs waits 5 s for a node that it may not open, and then gives a vague errno.
void open_device_node(const std::string& path, const std::string& sysfs_class, TrialLog& log) {
    send(log.adapter(), "device_node", DeviceNode{path});
    log.begin(Step::node);
    if (Fd(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY))) return;

    const int error = errno;
    const std::string folder = path.substr(0, path.rfind('/'));
    struct stat status {};
    const bool barred = stat(path.c_str(), &status) != 0 && errno == EACCES;
    if (barred) stat(folder.c_str(), &status);
    const std::string numbers =
        Tree("").value("/sys/class/" + sysfs_class + "/" + base_name(path) + "/dev");
    send(log.adapter(), "device_node",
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
    const std::string uverbs = value_or(context.uverbs, name);
    if (uverbs.empty() && context.uverbs.count("") > 0) {
        throw std::runtime_error("cannot tell whose " + context.uverbs.at("") + " is");
    }
    require(!uverbs.empty(), Step::uverbs);
    open_device_node("/dev/infiniband/" + uverbs, "infiniband_verbs", log);
    // On Omni-Path, PSM2 and OPX go through a node of their own.
    if (starts_with(name, "hfi1_")) open_device_node("/dev/" + name, "hfi1_user", log);
    require(context.verbs.error.empty(), Step::library);
    require(context.verbs.devices != nullptr, Step::list, context.verbs.list_error);
    ibv_device* device = context.verbs.find(name);
    require(device != nullptr, Step::provider);
    return device;
}

bool is_for_nvswitch(const Context& context, const Adapter& device) {
    const auto names_it = [&](const PortName& port) {
        return is_named_by({port.device}, device.name, device.pci_address);
    };
    return (is_named_by(context.options.pci.nvswitch_devices, device.name, device.pci_address) ||
            manages_nvswitch(context.tree, device)) &&
           !any(context.settings.ports, names_it);
}

// Leaves the adapter's hardware and ports in `adapter`, however the trial ends.
void try_adapter(const Context& context, TrialLog& log, Adapter& adapter) {
    const std::string& name = adapter.name;
    const std::vector<Port>& ports = adapter.ports;
    const std::string uverbs = value_or(context.uverbs, name);
    log.begin(Step::sysfs);
    Tree tree = context.tree.near(device_folder(name));
    const auto skipped =
        reason_to_skip(tree, name, !uverbs.empty() || context.uverbs.count("") > 0);
    if (skipped != Adapter::Skipped::no) return send(log.adapter(), "skipped", skipped);

    // First, so that a card whose firmware hangs on a port's files can still be identified.
    adapter.hardware = read_hardware(tree, name);
    send(log.adapter(), "hardware", adapter.hardware);
    if (is_for_nvswitch(context, adapter)) {
        return send(log.adapter(), "skipped", Adapter::Skipped::nvswitch);
    }
    adapter.ports = read_ports(tree, name, context.gids_are_shown);
    tree = context.tree;  // which closes the folder before any driver is called
    for (const Port& port : ports) {
        send(log.adapter(), "ports", std::vector{port});
        if (port.address_gid >= 0) ++context.board.roce_ports;
        if (port.link_layer == "InfiniBand" && port.active()) {
            context.board.on_infiniband.at(log.adapter()) = true;
        }
    }
    if (!context.tree.live()) return;
    if (!any(ports, [](const Port& port) { return port.active() && !port.lacks_gid_table; })) {
        // It is not opened, but whether the job was given it matters.
        const std::string path = uverbs.empty() ? "" : "/dev/infiniband/" + uverbs;
        // A device cgroup answers access() as it would open(), and no driver is called.
        const bool given =
            exists(path) && (access(path.c_str(), R_OK | W_OK) == 0 || errno != EPERM);
        if (given) send(log.adapter(), "device_node", DeviceNode{path});
        return;
    }

    ibv_device* device = reach_device(context, name, log);
    const Settings& settings = context.settings;
    if (settings.probe == Depth::none) return;
    exercise(context.verbs, device, ports, settings.probe,
             std::min(settings.needed_memlock(), Limit{512 * MiB}), log);
}

// After the trial has ended, so that a hang here costs nothing but these readings.
void read_after_trial(const Context& context, std::size_t index, const Adapter& adapter) {
    const Settings& settings = context.settings;
    const bool signs_matter =
        context.options.details || (!settings.min_ports && settings.ports.empty());
    std::map<std::string, std::string> signs;
    for (const Port& port : adapter.ports) {
        if (!signs_matter || port.state != "DOWN" || port.lacks_gid_table) continue;
        const std::string sign = context.port_use.find_sign(adapter, port);
        if (!sign.empty()) signs[std::to_string(port.number)] = sign;
    }
    if (!signs.empty()) send(index, "signs_of_use", signs);
    if (!context.options.counters) return;
    for (const Port& port : adapter.ports) {
        const std::string port_name = adapter.name + ":" + std::to_string(port.number);
        if (contains(context.options.refusing_ports, port_name)) continue;
        const auto reading = read_counters(context.tree, adapter.name, port);
        if (reading) send(index, "readings", std::vector{*reading});
    }
}

void probe_adapter(const Context& context, std::size_t index) {
    Adapter adapter = context.devices[index];
    TrialLog log(index, adapter.name);
    try {
        try_adapter(context, log, adapter);
        log.end(Trial::State::passed);
        read_after_trial(context, index, adapter);
    } catch (const TrialLog::Stopped&) {
        read_after_trial(context, index, adapter);
    } catch (const std::exception& error) {
        send(index, "ending", std::string(error.what()));
    }
}

void survey(Context& context) {
    send("stage", Stage::devices);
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
    }
    send_each("adapters", context.devices);
    send_each("bare_cards", find_bare_cards(context.tree));
    if (adapters.empty()) return;

    Host host = read_host(context.tree);
    send_each("stale_entries", find_stale_entries(context.tree));
    context.gids_are_shown = shows_gids(context.tree, context.devices);
    if (context.tree.live()) {
        send("stage", Stage::library);
        context.verbs = load_verbs();
        // Only now, since libibverbs can have the kernel load ib_uverbs, as it would for a job.
        context.uverbs = list_uverbs(context.tree);
        host.library = context.verbs.path;
        host.library_error = context.verbs.error;
    }
    send("host", host);
    send("stage", Stage::adapters);
    // A lane releases one adapter before it takes the next, so each has the whole limit.
    run_in_lanes(
        context.board, adapters.size(),
        [&](std::size_t item) { probe_adapter(context, adapters[item]); },
        [&](std::size_t item, auto& ending) { send(adapters[item], "ending", ending); });
}

// The network and the job's settings, as far as the ports that were found call for them.
void read_surroundings(const Context& context, const Variables& environment) {
    const ProbeOptions& options = context.options;
    Strings on_infiniband;
    for (std::size_t i = 0; i < context.devices.size(); ++i) {
        if (context.board.on_infiniband.at(i)) on_infiniband.push_back(context.devices[i].name);
    }
    const std::size_t roce = context.board.roce_ports;
    if (roce > 1 &&
        (roce > on_infiniband.size() || context.settings.link_layer == LinkChoice::ethernet)) {
        send("network", read_ip_network(context.tree));
    }
    if (!options.in_job && !options.asked) return;
    JobFacts job = read_job_facts(context.tree, context.devices, environment, options.in_job,
                                  options.asked, on_infiniband);
    // A launch does not have the job's LD_LIBRARY_PATH.
    if (options.asked && options.in_job && job.has_gpu) {
        find_net_plugin(context.tree, context.devices, {environment, job.assignments}, job);
    }
    send("job", job);
}

}  // namespace

void probe(const Settings& settings, const ProbeOptions& options, const Variables& environment) {
    try {
        const Tree tree(options.sysroot);
        PortUse port_use(tree, settings.state_dir);
        Context context{settings, options, tree, new_board(), port_use};
        survey(context);
        send("stage", Stage::finished);
        // Only now, so that whatever goes wrong with these refuses no job.
        if (context.devices.empty()) {
            send("had_rdma", any(stored_history(tree, settings.state_dir).ports, has_worked));
        }
        read_surroundings(context, environment);
        if (options.details) send_each("gpus", find_gpus(tree));
        if (options.find_plugin_use) send("plugin", options.find_plugin_use());
    } catch (const std::exception& error) {
        send("failure", std::string(error.what()));
    }
}

}  // namespace ibp
