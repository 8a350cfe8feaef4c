#include "probe/job/job_facts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <cerrno>
#include <memory>

#include "model/address.h"
#include "os/files.h"
#include "probe/job/job_files.h"

namespace ibp {
namespace {

// As many items as a list of facts may have.
constexpr std::size_t max_job_entries = 4096;

std::string ip_address_of(const sockaddr* address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const int family = address != nullptr ? address->sa_family : AF_UNSPEC;
    if (family == AF_INET) {
        const auto* four = reinterpret_cast<const sockaddr_in*>(address);
        inet_ntop(family, &four->sin_addr, text.data(), text.size());
    } else if (family == AF_INET6) {
        const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
        inet_ntop(family, &six->sin6_addr, text.data(), text.size());
    }
    return text.data();
}

// Empty if they cannot all be listed.
std::vector<InterfaceAddress> list_addresses() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return {};
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<InterfaceAddress> found;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        found.push_back({entry->ifa_name, ip_address_of(entry->ifa_addr),
                         (entry->ifa_flags & IFF_RUNNING) != 0});
    }
    if (found.size() > max_job_entries) found.clear();
    return found;
}

std::optional<GidEntry> read_gid_entry(const Tree& tree, const std::string& port, int index) {
    const std::string name = std::to_string(index);
    const FileText file = read_file(tree.locate(port + "/gids/" + name), tree.page_size());
    // Some kernels answer EINVAL for an empty entry.
    if (file.error == EINVAL || (file.error == ENOENT && tree.has(port + "/gids/0"))) {
        return GidEntry{index, GidEntry::Kind::empty};
    }
    const auto gid = parse_gid(std::string(trim(file.text)));
    if (!gid) return std::nullopt;
    const GidKind kind = classify_gid(*gid, tree.value(port + "/link_layer") == "Ethernet");
    if (kind == GidKind::empty) return GidEntry{index, GidEntry::Kind::empty};
    if (kind == GidKind::link_local) return GidEntry{index, GidEntry::Kind::link_local};
    const bool v1 = tree.value(port + "/gid_attrs/types/" + name) == "IB/RoCE v1";
    return GidEntry{index, v1 ? GidEntry::Kind::roce_v1 : GidEntry::Kind::routable};
}

// Each entry can cost a firmware command, so this stops once it has what the job asks for.
std::vector<int> read_keys(const Tree& tree, const std::string& port, std::optional<Forced> index,
                           std::optional<Forced> key) {
    std::vector<int> keys;
    while (index || key) {
        const std::string path = port + "/pkeys/" + std::to_string(keys.size());
        const std::string text = tree.value(path);
        if (text.empty() && tree.lacks(path)) break;
        if (!starts_with(text, "0x") || keys.size() == max_job_entries) return {};
        const auto entry = static_cast<int>(std::strtoul(text.c_str(), nullptr, 16) & 0xffff);
        const int partition = entry & partition_mask;
        if (partition != 0 && index && index->value == static_cast<int>(keys.size())) index.reset();
        if (partition != 0 && key && (key->value & partition_mask) == partition) key.reset();
        keys.push_back(entry);
    }
    return keys;
}

std::vector<PortTables> read_tables(const Tree& tree, const std::vector<Adapter>& devices,
                                    const JobSettings& settings) {
    std::vector<int> gid_indexes;
    for (const char* name : {"NCCL_IB_GID_INDEX", "UCX_IB_GID_INDEX"}) {
        const auto forced = settings.number(name);
        if (forced && !contains(gid_indexes, forced->value)) gid_indexes.push_back(forced->value);
    }
    const auto key_index = settings.number("NCCL_IB_PKEY");
    const auto key = settings.number("UCX_IB_PKEY");
    std::vector<PortTables> all;
    if (gid_indexes.empty() && !key_index && !key) return all;

    for (const Adapter& device : devices) {
        if (device.skipped != Adapter::Skipped::no) continue;
        const std::string ports = "/sys/class/infiniband/" + device.name + "/ports/";
        for (const std::string& number : tree.list(ports, max_ports)) {
            PortTables& tables = all.emplace_back();
            tables.port = device.name + ":" + number;
            for (const int index : gid_indexes) {
                if (const auto entry = read_gid_entry(tree, ports + number, index)) {
                    tables.gids.push_back(*entry);
                }
            }
            tables.keys = read_keys(tree, ports + number, key_index, key);
        }
    }
    return all;
}

bool names_an_interface(const JobSettings& settings) {
    constexpr std::array names{"NCCL_SOCKET_IFNAME",  "NCCL_IB_ADDR_RANGE",
                               "NCCL_IB_ADDR_FAMILY", "GLOO_SOCKET_IFNAME",
                               "FI_VERBS_IFACE",      "OMPI_MCA_btl_tcp_if_include"};
    const Strings devices = nonempty_pieces(settings.value("UCX_NET_DEVICES"), ',');
    return any(names, [&](const char* name) { return settings.has(name); }) ||
           any(devices, [](const std::string& name) { return !contains(name, ':'); });
}

}  // namespace

JobFacts read_job_facts(const Tree& tree, const std::vector<Adapter>& devices,
                        const Variables& environment, bool in_job, bool asked) {
    const bool nvidia = tree.has("/dev/nvidiactl") || tree.has("/dev/nvidia0") ||
                        tree.has("/proc/driver/nvidia/version");
    const bool amd = tree.has("/dev/kfd");
    JobFacts job;
    job.has_gpu = nvidia || amd;
    job.assignments = read_job_files(tree, {environment, nvidia || !amd, amd || !nvidia, in_job});

    const JobSettings settings(environment, job.assignments);
    const bool asked_on_a_gpu_node = asked && job.has_gpu;
    if (tree.live() && (names_an_interface(settings) || asked_on_a_gpu_node)) {
        job.addresses = list_addresses();
    }
    job.lacks_slingshot = (settings.has("FI_PROVIDER") || settings.has("I_MPI_OFI_PROVIDER")) &&
                          tree.lacks("/sys/class/cxi");
    job.tables = read_tables(tree, devices, settings);
    return job;
}

}  // namespace ibp
