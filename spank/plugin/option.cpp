#include "option.h"

namespace ibp {
namespace {

ModeOption the_option;

int take_option(int /*unused*/, const char* value, int /*remote*/) noexcept {
    // An empty value is a mistake, not a missing option.
    the_option.given = value != nullptr && *value != '\0' ? value : " ";
    return 0;
}

}  // namespace

void register_option(spank_t spank) {
    the_option.inherited = environment_value(inherited_option);
    the_option.in_job = !environment_value("SLURM_JOB_ID").empty();
    // Slurm copies the strings and never writes to them.
    spank_option option{
        const_cast<char*>("ib-preflight"),
        const_cast<char*>("MODE"),
        const_cast<char*>("RDMA check at launch: off, observe, fix, strict or fabric"),
        1,
        0,
        take_option};
    spank_option_register(spank, &option);
}

const ModeOption& mode_option() { return the_option; }

}  // namespace ibp
