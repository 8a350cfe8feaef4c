#include "probe/probe.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <functional>

#include "os/fd.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/supervisor.h"
#include "probe/dat_conf.h"
#include "probe/exercise.h"
#include "probe/host.h"
#include "probe/sysfs.h"

namespace ibp {
namespace {

constexpr std::size_t most_at_once = 32;

struct Context {
    const ProbeRequest& request;
    Tree tree;
    Strings devices = {};
    std::map<std::string, std::string> uverbs = {};
    Verbs verbs = {};
};

// libibverbs waits 5 s for a node that it may not open, and then gives a vague errno.
void open_device_node(const std::string& entry, TrialLog& log) {
    const std::string folder = "/dev/infiniband";
    const std::string path = folder + "/" + entry;
    log.begin(Step::node, "opening " + path);
    if (Fd(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY))) return;

    const int error = errno;
    struct stat status {};
    const bool barred = stat(path.c_str(), &status) != 0 && errno == EACCES;
    if (barred) stat(folder.c_str(), &status);
    const std::string numbers = Tree("").value("/sys/class/infiniband_verbs/" + entry + "/dev");
    send(DeviceNode{barred ? folder : path, numbers, static_cast<int>(status.st_mode & ACCESSPERMS),
                    status.st_uid, status.st_gid},
         log.adapter());
    log.fail(error);
}

void try_adapter(const Context& context, TrialLog& log) {
    const std::string& name = context.devices[log.adapter()];
    const auto uverbs = context.uverbs.find(name);
    log.begin(Step::sysfs, "reading its files in /sys");
    if (!is_adapter(context.tree, name, uverbs != context.uverbs.end())) {
        send(Skipped{}, log.adapter());
        return;
    }
    const std::vector<Port> ports = read_ports(context.tree, name);
    for (const Port& port : ports) send(port, log.adapter());
    send(read_hardware(context.tree, name), log.adapter());
    if (!context.tree.live()) return;
    if (!any(ports, std::mem_fn(&Port::active))) {
        const std::string path =
            uverbs == context.uverbs.end() ? "" : "/dev/infiniband/" + uverbs->second;
        if (exists(path)) send(DeviceNode{path, "", 0, 0, 0}, log.adapter());
        return;
    }

    const auto require = [&](bool present, Step step) {
        if (present) return;
        log.begin(step, "");
        log.fail(0);
    };
    require(uverbs != context.uverbs.end(), Step::uverbs);
    open_device_node(uverbs->second, log);
    require(context.verbs.error.empty(), Step::library);
    ibv_device* device = context.verbs.find(name);
    require(device != nullptr, Step::provider);
    const ProbeRequest& request = context.request;
    if (request.depth != Depth::none) {
        exercise(context.verbs, device, ports, request.depth, request.to_register, log);
    }
}

void probe_adapter(const Context& context, std::size_t adapter) {
    TrialLog log(adapter);
    try {
        try_adapter(context, log);
        log.end(Trial::State::passed);
    } catch (const TrialLog::Stopped&) {
        return;
    } catch (const std::exception& error) {
        send(Died{error.what()}, adapter);
    }
}

// A process each: one adapter's hang or crash hides no other, and each has the whole limit.
void probe_side_by_side(const Context& context, const std::vector<std::size_t>& adapters) {
    std::map<pid_t, std::size_t> running;
    const auto await_one = [&] {
        int status = 0;
        const auto ended = running.find(wait(&status));
        if (ended == running.end()) return;
        if (status != 0) send(Died{describe_ending(status)}, ended->second);
        running.erase(ended);
    };
    for (const std::size_t adapter : adapters) {
        if (running.size() == most_at_once) await_one();
        const pid_t child = adapters.size() > 1 ? fork() : -1;
        if (child <= 0) probe_adapter(context, adapter);
        if (child == 0) _exit(0);
        if (child > 0) running[child] = adapter;
    }
    while (!running.empty()) await_one();
}

void take_on_the_job(const ProbeRequest& request) {
    const rlim_t soft = value_of(request.memlock);
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit = {soft, std::max(soft, limit.rlim_max)};
    if (request.sysroot.empty()) setrlimit(RLIMIT_MEMLOCK, &limit);
    if (request.user.empty()) return;
    send(Progress{looking_up_user, "", false});
    become(request.user, request.group);
}

void survey(const ProbeRequest& request) {
    take_on_the_job(request);
    Context context{request, Tree(request.sysroot)};
    send(Progress{"listing the devices", "", false});
    context.devices = list_devices(context.tree);
    std::vector<std::size_t> adapters;
    for (std::size_t i = 0; i < context.devices.size(); ++i) {
        const bool ignored = matches_any(request.ignore_devices, context.devices[i]);
        send(Listed{context.devices[i], ignored});
        if (!ignored) adapters.push_back(i);
    }
    for (const BareCard& card : find_bare_cards(context.tree, request.ignore_devices)) send(card);
    if (adapters.empty()) return;

    Host host;
    read_host(context.tree, host);
    for (const StaleEntry& entry : find_stale_entries(context.tree)) send(entry);
    if (context.tree.live()) {
        send(Progress{"loading libibverbs and its providers", "", false});
        context.verbs = load_verbs();
        // Only now, since libibverbs can have the kernel load ib_uverbs, as it would for a job.
        context.uverbs = list_uverbs(context.tree);
        host.library = context.verbs.path;
        host.library_error = context.verbs.error;
    }
    send(host);
    send(Progress{trying_adapters, "", false});
    probe_side_by_side(context, adapters);
}

}  // namespace

void probe(const ProbeRequest& request) {
    try {
        survey(request);
        send(Progress{"", "", true});
    } catch (const std::exception& error) {
        send(Progress{"", error.what(), false});
    }
}

}  // namespace ibp
