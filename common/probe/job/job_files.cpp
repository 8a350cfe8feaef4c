#include "probe/job/job_files.h"

#include <pwd.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "os/files.h"
#include "probe/job/conf_files.h"

namespace ibp {
namespace {

constexpr std::size_t max_conf_bytes = 1 << 20;
constexpr std::chrono::seconds time_for_users_files{1};

// Each of these functions puts what wins first.
using Assignments = std::vector<Assignment>;

void add_nccl_file(const std::string& path, const std::string& shown, Assignments& all) {
    const Assignments found =
        parse_nccl_conf(read_file(path, max_conf_bytes).text, printable(shown));
    all.insert(all.end(), found.begin(), found.end());
}

void add_ucx_file(const std::string& path, const std::string& shown, Assignments& all) {
    const Assignments found =
        parse_ucx_conf(read_file(path, max_conf_bytes).text, printable(shown));
    all.insert(all.end(), found.begin(), found.end());
}

Strings nccl_file_names(const FileSearch& search) {
    Strings names;
    if (search.for_nccl) names.emplace_back("nccl.conf");
    if (search.for_rccl) names.emplace_back("rccl.conf");
    return names;
}

Assignments in_users_files(const FileSearch& search) {
    const JobSettings places(search.environment);
    const passwd* account = getpwuid(getuid());
    const std::string listed_home = account != nullptr ? account->pw_dir : "";
    const std::string home = search.in_a_job ? places.value("HOME") : listed_home;

    Assignments all;
    const std::string named = places.value("NCCL_CONF_FILE");
    if (!named.empty()) add_nccl_file(named, named, all);
    // NCCL takes the home folder from the password database, and from 2.30 on from HOME.
    for (const std::string& folder : {listed_home, home == listed_home ? "" : home}) {
        if (folder.empty() || !named.empty()) continue;
        for (const std::string& name : nccl_file_names(search)) {
            add_nccl_file(folder + "/." + name, folder + "/." + name, all);
        }
    }
    // Root may be in a user's folder, where a link could lead to a device that must not be opened.
    if (search.in_a_job && geteuid() != 0 && exists("ucx.conf")) {
        add_ucx_file("ucx.conf", real_path(".") + "/ucx.conf", all);
    }
    for (const std::string& folder : {places.value("UCX_CONFIG_DIR"), home}) {
        if (!folder.empty()) add_ucx_file(folder + "/ucx.conf", folder + "/ucx.conf", all);
    }
    return all;
}

// A file server or a directory server may never answer. A thread costs a launch less than a
// process.
std::optional<Assignments> in_users_files_unless_slow(const FileSearch& search) {
    std::packaged_task<Assignments()> task([search] { return in_users_files(search); });
    std::future<Assignments> result = task.get_future();
    std::thread(std::move(task)).detach();
    if (result.wait_for(time_for_users_files) != std::future_status::ready) return std::nullopt;
    return result.get();
}

}  // namespace

std::vector<Assignment> read_job_files(const Tree& tree, const FileSearch& search) {
    const auto users = tree.live() ? in_users_files_unless_slow(search) : Assignments();
    // What could not be read may override anything in /etc.
    if (!users) return {};
    Assignments all = *users;
    for (const std::string& name : nccl_file_names(search)) {
        add_nccl_file(tree.locate("/etc/" + name), "/etc/" + name, all);
    }
    add_ucx_file(tree.locate("/etc/ucx/ucx.conf"), "/etc/ucx/ucx.conf", all);

    Variables decided = search.environment;
    Assignments in_effect;
    for (const Assignment& assignment : all) {
        const bool first = decided.emplace(assignment.name, assignment.value).second;
        if (first && !assignment.value.empty()) in_effect.push_back(assignment);
    }
    return in_effect;
}

}  // namespace ibp
