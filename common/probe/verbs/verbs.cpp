#include "probe/verbs/verbs.h"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>

namespace ibp {

ibv_device* Verbs::find(const std::string& name) const {
    for (ibv_device** device = devices; device != nullptr && *device != nullptr; ++device) {
        if (name == (*device)->name) return *device;
    }
    return nullptr;
}

Verbs load_verbs() {
    Verbs verbs;
    // Symbols are looked up as a linked program's would be, so that what is preloaded counts.
    void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_GLOBAL);
    if (library == nullptr) {
        verbs.error = dlerror();
        return verbs;
    }
    link_map* loaded = nullptr;
    if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0) {
        verbs.path = loaded->l_name;
    }

    const auto bind = [&](auto& function, const std::string& name) {
        function =
            reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(RTLD_DEFAULT, name.c_str()));
        if (function == nullptr) verbs.error = verbs.path + " lacks " + name;
    };
#define IBP_BIND(name) bind(verbs.name, "ibv_" #name);
    IBP_VERBS(IBP_BIND)
#undef IBP_BIND
    if (!verbs.error.empty()) return verbs;
    errno = 0;
    verbs.devices = verbs.get_device_list(nullptr);
    verbs.list_error = errno;
    return verbs;
}

}  // namespace ibp
