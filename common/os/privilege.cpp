#include "os/privilege.h"

#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <memory>
#include <stdexcept>

#include "os/child.h"
#include "os/files.h"

namespace ibp {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

bool drop_capabilities() {
    const Capabilities none(cap_init(), cap_free);
    return none && cap_set_proc(none.get()) == 0;
}

bool take_ids(uid_t uid, gid_t real_gid, gid_t gid) {
    return setgroups(0, nullptr) == 0 && setresgid(real_gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0;
}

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

bool exempt_from_memlock() {
    const Capabilities held(cap_get_proc(), cap_free);
    cap_flag_value_t lock = CAP_CLEAR;
    return held && cap_get_flag(held.get(), CAP_IPC_LOCK, CAP_EFFECTIVE, &lock) == 0 &&
           lock == CAP_SET && in_initial_user_namespace();
}

void become(const std::string& user, const std::string& group) {
    const passwd* account = getpwnam(user.c_str());
    if (account == nullptr) throw std::runtime_error("there is no user " + excerpt(user));
    const uid_t uid = account->pw_uid;
    const gid_t gid = group_id(group, account->pw_gid);

    if (initgroups(user.c_str(), gid) != 0 || setresgid(gid, gid, gid) != 0 ||
        setresuid(uid, uid, uid) != 0 || (uid != 0 && !drop_capabilities()) ||
        prctl(PR_SET_DUMPABLE, 0) != 0) {
        throw std::runtime_error("cannot become " + excerpt(user) + ": " + error_text(errno));
    }
}

void give_up_root() {
    if (geteuid() != 0) return;
    // In a container that has no other user, root's capabilities are all that there is to lose.
    if ((!take_ids(nobody_id, nobody_id, nobody_id) && errno != EPERM && errno != EINVAL) ||
        !drop_capabilities()) {
        throw std::runtime_error("cannot give up root: " + error_text(errno));
    }
}

void act_for_owner(uid_t uid, gid_t gid) {
    if (!take_ids(uid, gid, unassigned_group) || !drop_capabilities()) {
        throw std::runtime_error("cannot become the job's user: " + error_text(errno));
    }
}

bool enter_as(const Strings& user_and_group) {
    isolate();
    if (user_and_group.empty()) return true;
    try {
        become(user_and_group[0], user_and_group.size() > 1 ? user_and_group[1] : "");
    } catch (const std::runtime_error& error) {
        write_all(channel_fd, error.what() + std::string("\n"));
        return false;
    }
    // If the caller has ended meanwhile, the write fails.
    die_with_parent();
    return write_all(channel_fd, "\n");
}

}  // namespace ibp
