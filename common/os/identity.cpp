#include "os/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>

#include "os/files.h"

namespace ibp {
namespace {

// Through the system calls, since loading libcap would slow every launch.
struct Capabilities {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
};

// By the inode number that the kernel reserves for it. Another namespace can have the same uid_map,
// as Slurm's has.
bool in_initial_user_namespace() {
    constexpr ino_t initial = 0xeffffffd;
    struct stat status {};
    return stat("/proc/self/ns/user", &status) != 0 || status.st_ino == initial;
}

// Torque passes the user's own group as its server knows it: by a name that this node may lack, by
// number, or as "???". It starts no job in an unknown group that the user asked for.
gid_t group_id(const std::string& name, gid_t own) {
    if (name.empty()) return own;
    if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
    const gid_t number = to_number<gid_t>(name).value_or(0);
    // Both would leave root's group in place: to setresgid, -1 means no change.
    return number == 0 || number == static_cast<gid_t>(-1) ? own : number;
}

}  // namespace

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string short_name(const std::string& host) { return host.substr(0, host.find('.')); }

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool exempt_from_memlock() {
    Capabilities held;
    return syscall(SYS_capget, &held.header, held.sets.data()) == 0 &&
           (held.sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0 && in_initial_user_namespace();
}

void become(const std::string& user, const std::string& group) {
    const passwd* account = getpwnam(user.c_str());
    if (account == nullptr) throw std::runtime_error("there is no user " + excerpt(user));
    const uid_t uid = account->pw_uid;
    const gid_t gid = group_id(group, account->pw_gid);

    Capabilities none;
    if (initgroups(user.c_str(), gid) != 0 || setresgid(gid, gid, gid) != 0 ||
        setresuid(uid, uid, uid) != 0 ||
        (uid != 0 && syscall(SYS_capset, &none.header, none.sets.data()) != 0) ||
        prctl(PR_SET_DUMPABLE, 0) != 0) {
        throw std::runtime_error("cannot become " + excerpt(user) + ": " + error_text(errno));
    }
}

}  // namespace ibp
