// Stands in for pyxis. For --container-name=NAME, its `task_init` moves the task into new user and
// mount namespaces whose root is the folder that enroot would take, and gives it the variables of
// that folder's /etc/environment. It knows ENROOT_REMAP_ROOT and ENROOT_RESTRICT_DEV.

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>

extern "C" {
#include <slurm/spank.h>
}

namespace {

std::string container;

int take_name(int /*unused*/, const char* value, int /*remote*/) {
    container = value;
    return 0;
}

bool job_has(spank_t spank, const char* name) {
    std::array<char, 16> value{};
    return spank_getenv(spank, name, value.data(), value.size()) == ESPANK_SUCCESS;
}

bool map_ids(uid_t uid, gid_t gid, bool as_root) {
    const auto write = [](const char* path, const std::string& text) {
        return static_cast<bool>(std::ofstream(path) << text << std::flush);
    };
    const auto line = [&](unsigned id) {
        return std::to_string(as_root ? 0 : id) + " " + std::to_string(id) + " 1";
    };
    // These files are root's for as long as the process may not be dumped.
    return prctl(PR_SET_DUMPABLE, 1) == 0 && write("/proc/self/setgroups", "deny") &&
           write("/proc/self/uid_map", line(uid)) && write("/proc/self/gid_map", line(gid)) &&
           prctl(PR_SET_DUMPABLE, 0) == 0;
}

bool bind(const std::string& source, const std::string& target) {
    return mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

bool bind_script(spank_t spank, const std::string& root) {
    int count = 0;
    char** words = nullptr;
    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    const std::filesystem::path script = words[0];
    if (script.filename() != "slurm_script") return true;
    std::error_code error;
    std::filesystem::create_directories(root + script.parent_path().string(), error);
    return std::ofstream(root + script.string()) && bind(script, root + script.string());
}

bool enter(spank_t spank, const std::string& root) {
    const uid_t uid = getuid();
    const gid_t gid = getgid();
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           map_ids(uid, gid, job_has(spank, "ENROOT_REMAP_ROOT")) && bind(root, root) &&
           bind("/proc", root + "/proc") && bind("/sys", root + "/sys") &&
           bind("/dev", root + "/dev") && bind_script(spank, root) &&
           (!job_has(spank, "ENROOT_RESTRICT_DEV") ||
            mount("tmpfs", (root + "/dev/infiniband").c_str(), "tmpfs", 0, nullptr) == 0) &&
           chdir(root.c_str()) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
           umount2(".", MNT_DETACH) == 0 && chdir("/home/alice") == 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

extern const char plugin_name[] = "pyxis";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;

int slurm_spank_init(spank_t spank, int /*argc*/, char** /*argv*/) {
    spank_option option{const_cast<char*>("container-name"),
                        const_cast<char*>("NAME"),
                        const_cast<char*>("the image to run in"),
                        1,
                        0,
                        take_name};
    spank_option_register(spank, &option);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int /*argc*/, char** /*argv*/) {
    if (container.empty()) return 0;
    if (!enter(spank, "/home/alice/.local/share/enroot/pyxis_" + container)) {
        slurm_error("cannot enter the image: %m");
        return -1;
    }
    std::ifstream variables("/etc/environment");
    for (std::string name, value;
         std::getline(variables, name, '=') && std::getline(variables, value);) {
        spank_setenv(spank, name.c_str(), value.c_str(), 1);
    }
    return 0;
}

}  // extern "C"
#pragma GCC visibility pop
