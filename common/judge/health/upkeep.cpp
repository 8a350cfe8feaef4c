#include "judge/health/fitness.h"

namespace ibp {

void judge_upkeep(const Facts& facts, Findings& findings) {
    if (facts.switched_off) {
        const std::string path = "/etc/ib-preflight.off";
        findings.push_back({Code::not_enforced,
                            {Subject::file, {path}},
                            "no job is checked or has its limits raised while " + path + " exists",
                            by_administrator("unless that is meant, remove it", {"rm " + path})});
    }
    if (facts.survey && !facts.survey->unused_plugstack.empty()) {
        const std::string& path = facts.survey->unused_plugstack;
        findings.push_back(
            {Code::not_enforced,
             {Subject::file, {path}},
             "the Slurm plugin is installed, but " + path + " does not load it",
             by_administrator("unless that is meant, enable it as ib_preflight(8) shows")});
    }
    if (facts.survey && facts.survey->plugin_fails_to_load) {
        findings.push_back({Code::not_enforced,
                            {Subject::file, {"ib_preflight.so"}},
                            "the Slurm plugin is enabled, but this Slurm cannot load it",
                            by_administrator("install the plugin that was built for this release "
                                             "of Slurm; `srun -vv --help` may say more")});
    }
    if (!facts.history_error.empty()) {
        findings.push_back(
            {Code::history_lost,
             {Subject::file, {"state_dir"}},
             "the history of link faults is incomplete, so some may be missed",
             by_administrator("run `health` as root, with state_dir on a local disk that has room "
                              "and that only root can write"),
             facts.history_error});
    }
}

}  // namespace ibp
