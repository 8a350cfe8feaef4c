#include "os/identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "os/files.h"

namespace ibp {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

bool in_initial_user_namespace() {
    const FileText map = read_file("/proc/self/uid_map", 65536);
    return map.error != 0 || nonempty_pieces(map.text, ' ') == Strings{"0", "0", "4294967295"};
}

bool holds(cap_value_t capability) {
    const Capabilities held(cap_get_proc(), cap_free);
    cap_flag_value_t value = CAP_CLEAR;
    if (held) cap_get_flag(held.get(), capability, CAP_EFFECTIVE, &value);
    return value == CAP_SET && in_initial_user_namespace();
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

bool may_raise_hard_limits() { return holds(CAP_SYS_RESOURCE); }

bool exempt_from_memlock() { return holds(CAP_IPC_LOCK); }

void become(const std::string& user, const std::string& group) {
    const passwd* account = getpwnam(user.c_str());
    if (account == nullptr) throw std::runtime_error("there is no user " + excerpt(user));
    const uid_t uid = account->pw_uid;
    gid_t gid = account->pw_gid;
    if (!group.empty()) {
        // Torque passes the number of a group that has no name.
        const struct group* entry = getgrnam(group.c_str());
        const auto chosen = entry != nullptr ? entry->gr_gid : to_number<gid_t>(group);
        if (!chosen) throw std::runtime_error("there is no group " + excerpt(group));
        gid = *chosen;
    }

    const Capabilities none(cap_init(), cap_free);
    if (initgroups(user.c_str(), gid) != 0 || setresgid(gid, gid, gid) != 0 ||
        setresuid(uid, uid, uid) != 0 || (uid != 0 && cap_set_proc(none.get()) != 0) ||
        prctl(PR_SET_DUMPABLE, 0) != 0) {
        throw std::runtime_error("cannot become " + excerpt(user) + ": " + error_text(errno));
    }
}

}  // namespace ibp
