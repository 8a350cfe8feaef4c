#include "option.h"

namespace ibp {
namespace {

int take_option(int /*unused*/, const char* value, int /*remote*/) noexcept {
    // An empty value is a mistake, not a missing option.
    mode_option.given = value != nullptr && *value != '\0' ? value : " ";
    return 0;
}

}  // namespace

void register_option(spank_t spank) {
    mode_option.inherited = environment_value(inherited_option);
    mode_option.in_job = has_variable("SLURM_JOB_ID");
    // Slurm copies the strings.
    char name[] = "ib-preflight";
    char value[] = "MODE";
    char meaning[] = "RDMA check at launch: off, observe, fix, strict or fabric";
    spank_option option{name, value, meaning, 1, 0, take_option};
    spank_option_register(spank, &option);
}

}  // namespace ibp
