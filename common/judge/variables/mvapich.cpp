// MVAPICH2.

#include "judge/variables/environment.h"

namespace ibp {

void judge_mvapich(JobReview& job) {
    const Assignment variable = job.settings["MV2_IBA_HCA"];
    if (variable.value.empty()) return;
    const auto spell = [](const JobPorts& ports) {
        Strings devices;
        for (const JobPort& port : ports) {
            if (!contains(devices, port.adapter->name)) devices.push_back(port.adapter->name);
        }
        return join(devices, ":");
    };
    const auto why_void = [](const std::string& item) {
        const bool as_for_others = contains(item, ',') || to_number(item);
        return as_for_others ? "it takes whole adapters, with colons between them" : "";
    };
    judge_device_list(job,
                      {variable, names_between(':', variable.value), "MVAPICH", spell, why_void});
}

}  // namespace ibp
