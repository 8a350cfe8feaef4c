#include "client.h"

#include <cstdlib>

#include "settings/plan.h"

namespace ibp {
namespace {

std::string given;
// What this client's environment held before Slurm wrote the option into it.
std::string inherited;

int take_option(int /*unused*/, const char* value, int /*remote*/) noexcept {
    // An empty value is a mistake, not a missing option.
    given = value != nullptr && *value != '\0' ? value : " ";
    return 0;
}

}  // namespace

void register_option(spank_t spank) {
    inherited = environment_value(inherited_option);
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

const std::string& option_value() { return given; }

void stop_client_on_bad_mode(const Strings& arguments) {
    const std::string asked = given.empty() ? environment_value(mode_variable) : given;
    // A job that waited while the site changed user_modes keeps its steps; the node reports it.
    const bool from_the_job =
        !environment_value("SLURM_JOB_ID").empty() && (given.empty() || given == inherited);
    if (asked.empty() || from_the_job || switched_off()) return;

    const std::string complaint = make_plan(site_settings(arguments), asked, false).complaint;
    if (complaint.empty()) return;
    slurm_error("ib-preflight: %s%s", given.empty() ? "IB_PREFLIGHT: " : "", complaint.c_str());
    // Under an `optional` line Slurm would ignore a failing hook.
    std::exit(1);
}

}  // namespace ibp
