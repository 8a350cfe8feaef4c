#include "settings/plan.h"

namespace ibp {

Plan make_plan(Configuration configuration, const std::string& asked, bool job_of_one_node) {
    Plan plan{std::move(configuration)};
    const Settings& settings = plan.settings();
    plan.mode = settings.mode;
    const auto mode = parse_mode(asked);
    if (mode && contains(settings.user_modes, *mode)) {
        plan.mode = *mode;
        plan.picked = true;
    } else if (!asked.empty()) {
        plan.complaint =
            (mode ? "the mode '" + name_of(*mode) + "' is not allowed here"
                  : "there is no mode '" + excerpt(asked) + "'") +
            "; allowed modes: " + join(split(names_of(settings.user_modes), ','), ", ");
    }
    plan.checks = plan.mode != Mode::off &&
                  (plan.picked || !job_of_one_node || settings.check_jobs == JobChoice::all);
    return plan;
}

}  // namespace ibp
