// Faults that Soft-RoCE cannot produce, as a library that the guest preloads. /run/lab/fault holds
//
//     ACTION CALL NTH [DEVICE]
//
// for example "fail create_cq 2". Each device that is opened also adds a line about the process
// to /run/lab/probes.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

template <class Function>
Function* real(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), name));
}

std::array<char, 256> start_of(const char* path) {
    std::array<char, 256> text{};
    const int file = open(path, O_RDONLY);
    if (file < 0) return text;
    if (read(file, text.data(), text.size() - 1) < 0) std::abort();
    close(file);
    return text;
}

void record_process() {
    int descriptors = -3;  // ".", ".." and the folder's own
    DIR* folder = opendir("/proc/self/fd");
    if (folder == nullptr) std::abort();
    while (readdir(folder) != nullptr) ++descriptors;
    closedir(folder);
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    std::array<char, 64> host{};
    gethostname(host.data(), host.size() - 1);
    const int log = open("/run/lab/probes", O_WRONLY | O_APPEND);
    dprintf(log, "%s uid=%u gid=%u groups=%d memlock=%ld descriptors=%d environment=%d pid=%d %s",
            host.data(), geteuid(), getegid(), getgroups(0, nullptr),
            static_cast<long>(limit.rlim_cur), descriptors,
            environ != nullptr && environ[0] != nullptr ? 1 : 0, getpid(),
            start_of("/proc/self/cgroup").data());
    close(log);
}

// Whether this call is to fail. It may not return at all.
bool strikes(std::string_view call, const char* device) {
    static long calls = 0;
    std::array<std::array<char, 64>, 4> words{};
    const auto& [action, wanted_call, nth, wanted_device] = words;
    if (std::sscanf(start_of("/run/lab/fault").data(), "%63s %63s %63s %63s", words[0].data(),
                    words[1].data(), words[2].data(), words[3].data()) < 3 ||
        call != wanted_call.data() ||
        (wanted_device[0] != '\0' && std::string_view(device) != wanted_device.data()) ||
        ++calls != std::strtol(nth.data(), nullptr, 10)) {
        return false;
    }
    const std::string_view what = action.data();
    if (what == "crash") (void)std::raise(SIGSEGV);
    if (what == "hang") pause();
    // A write to a frozen filesystem sleeps through SIGKILL, as a command to hung firmware does.
    if (what == "freeze") close(open("/run/lab/frozen/file", O_WRONLY | O_CREAT, 0666));
    errno = what == "eagain" ? EAGAIN : ENOMEM;
    return what == "fail" || what == "eagain";
}

}  // namespace

#undef ibv_reg_mr
#pragma GCC visibility push(default)
extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
    if (strikes("get_device_list", "")) return nullptr;
    return real<decltype(ibv_get_device_list)>(__func__)(num_devices);
}

ibv_context* ibv_open_device(ibv_device* device) {
    record_process();
    if (strikes("open_device", device->name)) return nullptr;
    return real<decltype(ibv_open_device)>(__func__)(device);
}

int ibv_close_device(ibv_context* context) {
    if (strikes("close_device", context->device->name)) return -1;
    return real<decltype(ibv_close_device)>(__func__)(context);
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector) {
    if (strikes("create_cq", context->device->name)) return nullptr;
    return real<decltype(ibv_create_cq)>(__func__)(context, cqe, cq_context, channel, comp_vector);
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
    if (strikes("reg_mr", pd->context->device->name)) return nullptr;
    return real<decltype(ibv_reg_mr)>(__func__)(pd, addr, length, access);
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
    if (strikes("create_qp", pd->context->device->name)) return nullptr;
    return real<decltype(ibv_create_qp)>(__func__)(pd, qp_init_attr);
}

// Fails quietly: the queue pair is aimed at one that does not exist, so the message is lost.
int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
    ibv_qp_attr changed = *attr;
    if (strikes("modify_qp", qp->context->device->name)) changed.dest_qp_num += 1000;
    return real<decltype(ibv_modify_qp)>(__func__)(qp, &changed, attr_mask);
}

}  // extern "C"
#pragma GCC visibility pop
