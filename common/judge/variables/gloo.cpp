// Gloo, which PyTorch uses beside NCCL.

#include "judge/variables/environment.h"

namespace ibp {

void judge_gloo(JobReview& job) {
    const Assignment variable = job.settings["GLOO_SOCKET_IFNAME"];
    if (variable.value.size() < 2 || job.facts.addresses.empty()) return;
    Strings usable;
    Strings unusable;
    for (const std::string& name : names_between(',', variable.value).items) {
        (has_address(job.facts, name) ? usable : unusable).push_back(name);
    }
    if (unusable.empty()) return;
    const std::string better =
        usable.empty() ? best_interface(job.facts.addresses) : join(usable, ",");
    job.warn(Code::env_no_such_interface, variable,
             "stops Gloo, which needs whole names that all have an address: " +
                 why_unusable(job.facts, unusable),
             better.empty() ? back_to_default("") : Advice{better});
}

}  // namespace ibp
