#include "probe/net_plugin.h"

#include "os/files.h"
#include "os/identity.h"
#include "probe/sysfs/host.h"

namespace ibp {

void find_net_plugin(const Tree& tree, const std::vector<Adapter>& devices,
                     const JobSettings& settings, JobFacts& job) {
    const auto is_efa = [&](const Adapter& device) {
        return tree.link_name("/sys/class/infiniband/" + device.name + "/device", "driver") ==
               "efa";
    };
    if (!any(devices, is_efa)) return;

    Strings names;
    for (const std::string& item : nonempty_pieces(settings.value("NCCL_NET_PLUGIN"), ',')) {
        names.insert(names.end(), {item, "libnccl-net-" + item + ".so"});
    }
    if (names.empty()) names = {"libnccl-net.so", "librccl-net.so"};
    const auto holds_it = [&](const std::string& folder) {
        return any(names, [&](const std::string& name) { return tree.has(folder + "/" + name); });
    };
    const std::string cache = read_loader_cache(tree);
    const auto is_known = [&](const std::string& name) {
        return !lacks_library(tree, cache, name);
    };
    job.lacks_net_plugin =
        !any(names, is_known) &&
        !any(nonempty_pieces(environment_value("LD_LIBRARY_PATH"), ':'), holds_it);
    for (const char* folder : {"/usr/local/lib", "/opt/aws-ofi-nccl/lib",
                               "/opt/amazon/ofi-nccl/lib", "/opt/amazon/ofi-nccl/lib64"}) {
        if (job.lacks_net_plugin && holds_it(folder)) job.unused_net_plugin = folder;
    }
}

}  // namespace ibp
