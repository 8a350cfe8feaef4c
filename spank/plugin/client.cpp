// What srun, sbatch and salloc do.

#include "admit.h"
#include "command.h"
#include "option.h"
#include "os/files.h"

namespace ibp {
namespace {

// srun already holds the step's credential, which by default expires after two minutes.
constexpr Milliseconds longest_wait_in_srun(60'000);

std::string client_mode() {
    return mode_option.given.empty() ? environment_value(mode_variable) : mode_option.given;
}

// On this client's own command line.
bool option_was_typed() {
    if (mode_option.given.empty()) return false;
    if (mode_option.given != mode_option.inherited) return true;
    // Slurm passes on an inherited option as if it had been typed.
    const Strings words = split(read_file("/proc/self/cmdline", 1 << 20).text, '\0');
    return any(words, [](const std::string& word) { return starts_with(word, "--ib-preflight"); });
}

}  // namespace

void stop_client_on_bad_mode(const Strings& arguments) {
    const auto& [given, inherited, in_job] = mode_option;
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

void check_from_srun(spank_t spank, const Strings& arguments) {
    const std::uint32_t step = job_number(spank, S_JOB_STEPID);
    const int components = to_number<int>(environment_value("SLURM_HET_SIZE")).value_or(1);
    const bool several_nodes = job_number(spank, S_JOB_NNODES) > 1 || components > 1;
    const bool in_job = mode_option.in_job;
    const bool for_step = in_job && option_was_typed();
    if (!several_nodes || (step != 0 && !for_step) || switched_off()) return;

    Configuration configuration = site_settings(arguments);
    Milliseconds& timeout = configuration.settings.fabric_timeout;
    timeout = std::min(timeout, longest_wait_in_srun);
    const Plan plan = make_plan(configuration, client_mode(), false);
    // The first step of a batch job comes after its check, so this is salloc.
    const bool asked = !in_job || (plan.picked && plan.mode == Mode::fabric);
    if (plan.whole_job() != WholeJob::fabric || !asked || flags_of_fabric(spank)) return;

    // In a heterogeneous job, only the variable is sure to name the leader.
    const std::string id = for_step ? job_id(spank) : environment_value("SLURM_JOB_ID");
    JobRequest job{{plan,
                    {},
                    {id, "job", environment_value("SLURM_JOB_USER"), ""},
                    {"--ib-preflight=", "--exclude="}},
                   environment_value("SLURM_CONF"),
                   for_step ? 1 : std::max(components, 1)};
    if (for_step) job.step = id + "." + std::to_string(step);
    // Under an `optional` line Slurm would ignore a failing hook. srun's own watcher then ends the
    // step, and gives back an allocation that srun made.
    if (!check_whole_job(spank, job).empty()) _exit(1);
}

}  // namespace ibp
