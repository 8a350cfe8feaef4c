#include "client.h"

#include <cstdlib>

#include "os/files.h"
#include "settings/plan.h"

namespace ibp {
namespace {

std::string given;
// What this client's environment held before Slurm wrote the option into it.
std::string inherited;
bool in_job = false;

int take_option(int /*unused*/, const char* value, int /*remote*/) noexcept {
    // An empty value is a mistake, not a missing option.
    given = value != nullptr && *value != '\0' ? value : " ";
    return 0;
}

}  // namespace

void register_option(spank_t spank) {
    inherited = environment_value(inherited_option);
    in_job = !environment_value("SLURM_JOB_ID").empty();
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

std::string client_mode() { return given.empty() ? environment_value(mode_variable) : given; }

bool started_in_job() { return in_job; }

bool option_was_typed() {
    if (given.empty() || given != inherited) return !given.empty();
    // Slurm passes on an inherited option as if it had been typed.
    const Strings words = split(read_file("/proc/self/cmdline", 1 << 20).text, '\0');
    return any(words, [](const std::string& word) { return starts_with(word, "--ib-preflight"); });
}

void stop_client_on_bad_mode(const Strings& arguments) {
    const std::string asked = client_mode();
    // A job that waited while the site changed user_modes keeps its steps; the node reports it.
    const bool from_the_job = in_job && (given.empty() || given == inherited);
    if (asked.empty() || from_the_job || switched_off()) return;

    const std::string complaint = make_plan(site_settings(arguments), asked, false).complaint;
    if (complaint.empty()) return;
    slurm_error("ib-preflight: %s%s", given.empty() ? "IB_PREFLIGHT: " : "", complaint.c_str());
    // Under an `optional` line Slurm would ignore a failing hook.
    std::exit(1);
}

}  // namespace ibp
