#include "probe/job/job_facts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <malloc.h>
#include <net/if.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <memory>
#include <set>
#include <thread>

#include "os/files.h"

namespace ibp {
namespace {

// What the libraries' buffers hold.
constexpr std::size_t longest_nccl_value = 1023;
constexpr std::size_t longest_ucx_line = 199;

// Not `lines_of`: what that forgives, the libraries do not.
Strings c_lines(std::string_view text) {
    Strings lines = split(text, '\n');
    for (std::string& line : lines) {
        line.resize(std::min(line.size(), line.find('\0')));
        if (!line.empty() && line.back() == '\r') line.pop_back();
    }
    return lines;
}

constexpr std::size_t max_conf_bytes = 1 << 20;
constexpr std::chrono::seconds time_for_users_files{1};

struct FileSearch {
    Variables environment;
    Strings nccl_files;    // the names of NCCL's, of RCCL's or of both
    bool in_a_job = true;  // or only as its user, with none of its variables and in another folder
    bool has_gpu = false;
};

// Each of these functions puts what wins first.
template <class Parse>
void add_file(Parse parse, const std::string& path, const std::string& shown, Assignments& all) {
    extend(all, parse(read_file(path, max_conf_bytes).text, printable(shown)));
}

Assignments in_users_files(const FileSearch& search) {
    const JobSettings places(search.environment);
    // Only NCCL reads what is there and not in HOME, so a node without a GPU is spared a directory
    // server's time.
    const bool home_is_enough = !search.has_gpu && places.has("HOME");
    const passwd* account = home_is_enough ? nullptr : getpwuid(getuid());
    const std::string listed_home = account != nullptr ? account->pw_dir : "";
    const std::string home = search.in_a_job ? places.value("HOME") : listed_home;

    Assignments all;
    const std::string named = places.value("NCCL_CONF_FILE");
    if (!named.empty()) add_file(parse_nccl_conf, named, named, all);
    // NCCL takes the home folder from the password database, and from 2.30 on from HOME.
    for (const std::string& folder : {listed_home, home == listed_home ? "" : home}) {
        if (folder.empty() || !named.empty()) continue;
        for (const std::string& name : search.nccl_files) {
            add_file(parse_nccl_conf, folder + "/." + name, folder + "/." + name, all);
        }
    }
    // Root may be in a user's folder, where a link could lead to a device that must not be opened.
    if (search.in_a_job && geteuid() != 0 && exists("ucx.conf")) {
        add_file(parse_ucx_conf, "ucx.conf", real_path(".") + "/ucx.conf", all);
    }
    for (const std::string& folder : {places.value("UCX_CONFIG_DIR"), home}) {
        const std::string path = folder + "/ucx.conf";
        if (!folder.empty()) add_file(parse_ucx_conf, path, path, all);
    }
    return all;
}

// A file server or a directory server may never answer. A thread costs a launch less than a
// process.
std::optional<Assignments> in_users_files_unless_slow(const FileSearch& search) {
    std::packaged_task<Assignments()> task([search] { return in_users_files(search); });
    std::future<Assignments> result = task.get_future();
    // A heap of its own would cost the thread more than its work.
    mallopt(M_ARENA_MAX, 1);
    std::thread(std::move(task)).detach();
    if (result.wait_for(time_for_users_files) != std::future_status::ready) return std::nullopt;
    return result.get();
}

// The lines that would take effect, of the files that the job's libraries would read. Skips what is
// no regular file or too large, and the user's files if they are slow. A thread may then be left
// waiting for them, so the caller should soon exit.
Assignments read_job_files(const Tree& tree, const FileSearch& search) {
    const auto users = tree.live() ? in_users_files_unless_slow(search) : Assignments();
    // What could not be read may override anything in /etc.
    if (!users) return {};
    Assignments all = *users;
    for (const std::string& name : search.nccl_files) {
        add_file(parse_nccl_conf, tree.locate("/etc/" + name), "/etc/" + name, all);
    }
    add_file(parse_ucx_conf, tree.locate("/etc/ucx/ucx.conf"), "/etc/ucx/ucx.conf", all);

    Variables decided = search.environment;
    Assignments in_effect;
    for (const Assignment& assignment : all) {
        const bool first = decided.emplace(assignment.name, assignment.value).second;
        if (first && !assignment.value.empty()) in_effect.push_back(assignment);
    }
    return in_effect;
}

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

std::optional<GidEntry::Kind> read_gid_kind(const Tree& tree, const std::string& port,
                                            const std::string& index) {
    using Kind = GidEntry::Kind;
    const FileText file = tree.attribute(port + "/gids/" + index);
    // Some kernels answer EINVAL for an empty entry.
    if (file.error == EINVAL || (file.error == ENOENT && tree.has(port + "/gids/0"))) {
        return Kind::empty;
    }
    const auto gid = parse_gid(file.text);
    if (!gid) return std::nullopt;
    const bool ethernet = tree.value(port + "/link_layer") == "Ethernet";
    if (classify_gid(*gid, ethernet) == GidKind::empty) return Kind::empty;
    if (!is_routable(to_text(*gid))) return Kind::link_local;
    const bool v1 = tree.value(port + "/gid_attrs/types/" + index) == "IB/RoCE v1";
    return v1 ? Kind::roce_v1 : Kind::routable;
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
        // After a limited key, a few more are read in search of a full one to advise.
        const auto wanted = static_cast<std::size_t>(index ? index->value : 0);
        const bool full = partition != 0 && entry > partition_mask;
        if ((full && keys.size() >= wanted) || keys.size() >= wanted + 16) index.reset();
        if (partition != 0 && key && (key->value & partition_mask) == partition) key.reset();
        keys.push_back(entry);
    }
    return keys;
}

std::vector<PortTables> read_tables(const Tree& tree, const std::vector<Adapter>& devices,
                                    const JobSettings& settings, const Strings& on_infiniband) {
    std::set<int> gid_indexes;
    for (const char* name : {"NCCL_IB_GID_INDEX", "NVSHMEM_IB_GID_INDEX", "UCX_IB_GID_INDEX"}) {
        if (const auto forced = settings.number(name)) gid_indexes.insert(forced->value);
    }
    const auto key_index = settings.number("NCCL_IB_PKEY");
    const auto key = settings.number("UCX_IB_PKEY");
    std::vector<PortTables> all;
    for (const Adapter& device : devices) {
        const auto index =
            key_index || !contains(on_infiniband, device.name) ? key_index : Forced();
        if (device.skipped != Adapter::Skipped::no || (gid_indexes.empty() && !index && !key)) {
            continue;
        }
        const std::string ports = device_folder(device.name) + "/ports/";
        for (const std::string& number : tree.list(ports, max_ports)) {
            PortTables& tables = all.emplace_back();
            tables.port = device.name + ":" + number;
            for (const int gid_index : gid_indexes) {
                const auto kind = read_gid_kind(tree, ports + number, std::to_string(gid_index));
                if (kind) tables.gids.push_back({gid_index, *kind});
            }
            tables.keys = read_keys(tree, ports + number, index, key);
        }
    }
    return all;
}

bool names_an_interface(const JobSettings& settings) {
    constexpr std::array names{"NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "FI_VERBS_IFACE",
                               "OMPI_MCA_btl_tcp_if_include"};
    const Strings devices = nonempty_pieces(settings.value("UCX_NET_DEVICES"), ',');
    return any(names, [&](const char* name) { return settings.has(name); }) ||
           any(devices, [](const std::string& name) { return !contains(name, ':'); });
}

}  // namespace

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

Assignments parse_nccl_conf(std::string_view text, const std::string& file) {
    Assignments found;
    int number = 0;
    for (const std::string& line : c_lines(text)) {
        ++number;
        const std::string name = line.substr(0, line.find('='));
        if (name == line || !starts_with(name, "NCCL_") || !contains(job_variables, name)) continue;
        if (any(found, [&](const Assignment& earlier) { return earlier.name == name; })) continue;
        found.push_back(
            {name, printable(line.substr(name.size() + 1, longest_nccl_value)), file, number});
    }
    return found;
}

Assignments parse_ucx_conf(std::string_view text, const std::string& file) {
    constexpr std::string_view byte_order_mark = "\ufeff";
    if (starts_with(text, byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    Assignments found;
    std::string name;
    bool conditional = false;
    int number = 0;
    for (const std::string& whole : c_lines(text)) {
        ++number;
        const std::string_view line = trim(std::string_view(whole).substr(0, longest_ucx_line));
        if (line.empty() || line[0] == '#' || line[0] == ';') continue;
        std::string_view value = line;
        // An indented line is another value for the name before it.
        if (name.empty() || line.data() == whole.data()) {
            if (line[0] == '[') {
                name.clear();
                conditional = false;
                continue;
            }
            const std::string_view pair =
                line.substr(0, std::min(line.find(" ;"), line.find("\t;")));
            const std::size_t sign = pair.find_first_of("=:");
            if (sign == std::string_view::npos) continue;
            name = trim(pair.substr(0, sign));
            value = trim(pair.substr(sign + 1));
        }
        conditional = conditional || one_of(name, {"CPU vendor", "CPU model", "Product name"});
        if (starts_with(name, "UCX_") && contains(job_variables, name)) {
            remove_where(found, [&](const Assignment& earlier) { return earlier.name == name; });
            found.push_back({name, conditional ? "" : printable(value), file, number});
        }
    }
    return found;
}

JobFacts read_job_facts(const Tree& tree, const std::vector<Adapter>& devices,
                        const Variables& environment, bool in_job, bool asked,
                        const Strings& on_infiniband) {
    const bool nvidia = tree.has("/dev/nvidiactl") || tree.has("/dev/nvidia0") ||
                        tree.has("/proc/driver/nvidia/version");
    const bool amd = tree.has("/dev/kfd");
    JobFacts job;
    job.has_gpu = nvidia || amd;
    Strings nccl_files{"nccl.conf", "rccl.conf"};
    if (nvidia != amd) nccl_files = {nvidia ? "nccl.conf" : "rccl.conf"};
    job.assignments = read_job_files(tree, {environment, nccl_files, in_job, job.has_gpu});

    const JobSettings settings(environment, job.assignments);
    if (tree.live() && (names_an_interface(settings) || (asked && job.has_gpu))) {
        job.addresses = list_addresses();
    }
    job.lacks_slingshot = (settings.has("FI_PROVIDER") || settings.has("I_MPI_OFI_PROVIDER")) &&
                          tree.lacks("/sys/class/cxi");
    // NCCL's own choice of a key costs a firmware command, for which a launch has no time.
    job.tables = read_tables(tree, devices, settings, asked ? on_infiniband : Strings());
    return job;
}

}  // namespace ibp
