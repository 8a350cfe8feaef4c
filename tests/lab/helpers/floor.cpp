// The floor of the benchmark: the verbs calls of a quick check, on one adapter after another, with
// no isolation, no sysfs and no judgement.

#include <infiniband/verbs.h>

#include <cstdlib>
#include <vector>

namespace {

template <class Object>
Object* made(Object* object) {
    if (object == nullptr) std::abort();
    return object;
}

void exercise(ibv_device* device) {
    ibv_context* context = made(ibv_open_device(device));
    ibv_device_attr attributes{};
    if (ibv_query_device(context, &attributes) != 0) std::abort();
    ibv_pd* pd = made(ibv_alloc_pd(context));
    std::vector<ibv_cq*> cqs;
    for (const int entries : {512, 512, 4096}) {
        cqs.push_back(made(ibv_create_cq(context, entries, nullptr, nullptr, 0)));
    }
    std::vector<char> buffer(128 << 10);
    ibv_mr* region = made(ibv_reg_mr(pd, buffer.data(), buffer.size(), IBV_ACCESS_LOCAL_WRITE));
    ibv_qp_init_attr wanted{nullptr, cqs[0], cqs[0], nullptr, {1, 1, 1, 1, 0}, IBV_QPT_RC, 0};
    ibv_destroy_qp(made(ibv_create_qp(pd, &wanted)));
    ibv_dereg_mr(region);
    for (ibv_cq* cq : cqs) ibv_destroy_cq(cq);
    ibv_dealloc_pd(pd);
    ibv_close_device(context);
}

}  // namespace

int main() {
    int count = 0;
    ibv_device** devices = made(ibv_get_device_list(&count));
    for (int i = 0; i < count; ++i) exercise(devices[i]);
    return count > 0 ? 0 : 1;
}
