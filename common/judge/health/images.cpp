// What `health` makes of a node whose Slurm loads pyxis.

#include "judge/health/fitness.h"

namespace ibp {

void judge_beside_pyxis(const Facts& facts, Findings& findings) {
    if (!facts.survey || facts.survey->loads_pyxis.empty()) return;
    for (Finding& finding : findings) {
        if (finding.code != Code::library_missing && finding.code != Code::provider_missing) {
            continue;
        }
        finding.severity = std::max(finding.severity, Severity::warning);
        finding.message += ", so only jobs whose image has it can use RDMA here";
    }

    const std::string& pyxis = facts.survey->loads_pyxis;
    const std::string& ours = facts.survey->loads_plugin_first;
    if (ours.empty()) return;
    const std::string folder = ours.substr(0, ours.rfind('/') + 1);
    const std::string renamed = folder + "zz-ib-preflight.conf";
    const bool renaming_helps = ours == folder + "ib-preflight.conf" && ours < pyxis &&
                                starts_with(pyxis, folder) && pyxis < renamed;
    findings.push_back(
        {Code::not_enforced,
         {Subject::file, {ours}},
         "container images go unchecked, since " + ours + " loads the plugin before pyxis",
         renaming_helps ? by_administrator("rename it, so that it sorts after " + pyxis,
                                           {"mv " + shell_word(ours) + " " + shell_word(renamed)})
                        : by_administrator("have Slurm read that line after pyxis's in " + pyxis)});
}

}  // namespace ibp
