// Slurm's hooks. None of them fails on a node: a failing hook drains it, or is ignored.

#include "admit.h"
#include "option.h"

namespace {

std::optional<ibp::SlurmStep> step;

// No exception may reach Slurm. If one is thrown, the job starts as it would without the plugin.
template <class Hook>
int guarded(Hook hook) noexcept {
    try {
        hook();
    } catch (const std::exception& error) {
        slurm_error("ib-preflight: internal error: %s", error.what());
    }
    return 0;
}

}  // namespace

// SPANK_PLUGIN would give these internal linkage in C++.
#pragma GCC visibility push(default)
extern "C" {

extern const char plugin_name[] = "ib_preflight";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;

int slurm_spank_init(spank_t spank, int /*argc*/, char** /*argv*/) {
    return guarded([&] { ibp::register_option(spank); });
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char** argv) {
    return guarded([&] {
        const ibp::Strings arguments(argv, argv + argc);
        if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR) {
            ibp::stop_client_on_bad_mode(arguments);
        } else if (spank_context() == S_CTX_REMOTE && !ibp::switched_off()) {
            step.emplace(spank, arguments);
        }
    });
}

int slurm_spank_local_user_init(spank_t spank, int argc, char** argv) {
    return guarded([&] { ibp::check_from_srun(spank, {argv, argv + argc}); });
}

int slurm_spank_task_init_privileged(spank_t spank, int /*argc*/, char** /*argv*/) {
    return guarded([&] {
        if (step) step->raise_limits(spank);
    });
}

int slurm_spank_task_init(spank_t spank, int /*argc*/, char** /*argv*/) {
    return guarded([&] {
        if (step) ibp::admit_task(spank, *step);
    });
}

int slurm_spank_task_exit(spank_t spank, int /*argc*/, char** /*argv*/) {
    return guarded([&] {
        if (step) step->end_task(spank);
    });
}

int slurm_spank_exit(spank_t spank, int argc, char** argv) {
    return guarded([&] {
        if (step) step->end(spank, {argv, argv + argc});
    });
}

}  // extern "C"
#pragma GCC visibility pop
