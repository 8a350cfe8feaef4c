#include "settings/plan.h"

namespace ibp {

bool probe_in_doubt(const Configuration& configuration) {
    return any(configuration.in_doubt, [](const std::string& key) {
        return one_of(key, {"probe", "ignore_devices", "timeout"});
    });
}

Plan make_plan(Configuration configuration, const std::string& asked, bool job_of_one_node) {
    Plan plan{std::move(configuration)};
    const Settings& settings = plan.settings();
    plan.mode = settings.mode;
    const auto mode = parse_mode(asked);
    if (mode && contains(settings.user_modes, *mode)) {
        plan.mode = *mode;
        plan.picked = true;
    } else if (!asked.empty()) {
        plan.complaint = (mode ? "the mode '" + name_of(*mode) + "' is not allowed here"
                               : "there is no mode '" + excerpt(asked) + "'") +
                         "; allowed modes: " + replaced(names_of(settings.user_modes), ",", ", ");
    }
    const auto in_doubt = [&](const char* key) {
        return contains(plan.configuration.in_doubt, key);
    };
    const bool spared =
        probe_in_doubt(plan.configuration) ||
        (job_of_one_node && (settings.check_jobs != JobChoice::all || in_doubt("check_jobs")));
    plan.checks = plan.mode != Mode::off && (plan.picked || !spared);
    // With no check, this does nothing but log the typo, which `off` would hide.
    if (plan.mode == Mode::off && !plan.picked && in_doubt("mode")) plan.mode = Mode::observe;
    return plan;
}

}  // namespace ibp
