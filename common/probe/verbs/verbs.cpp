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
    bind(verbs.get_device_list, "ibv_get_device_list");
    bind(verbs.open_device, "ibv_open_device");
    bind(verbs.close_device, "ibv_close_device");
    bind(verbs.query_device, "ibv_query_device");
    bind(verbs.query_port, "ibv_query_port");
    bind(verbs.query_gid, "ibv_query_gid");
    bind(verbs.query_pkey, "ibv_query_pkey");
    bind(verbs.alloc_pd, "ibv_alloc_pd");
    bind(verbs.dealloc_pd, "ibv_dealloc_pd");
    bind(verbs.create_cq, "ibv_create_cq");
    bind(verbs.destroy_cq, "ibv_destroy_cq");
    bind(verbs.reg_mr, "ibv_reg_mr");
    bind(verbs.dereg_mr, "ibv_dereg_mr");
    bind(verbs.create_qp, "ibv_create_qp");
    bind(verbs.modify_qp, "ibv_modify_qp");
    bind(verbs.destroy_qp, "ibv_destroy_qp");
    bind(verbs.wc_status_str, "ibv_wc_status_str");
    bind(verbs.create_ah, "ibv_create_ah");
    bind(verbs.destroy_ah, "ibv_destroy_ah");
    if (!verbs.error.empty()) return verbs;
    errno = 0;
    verbs.devices = verbs.get_device_list(nullptr);
    verbs.list_error = errno;
    return verbs;
}

}  // namespace ibp
