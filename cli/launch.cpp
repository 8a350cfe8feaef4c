// The check that the Slurm plugin starts, as the job's user, with the job's judged variables as
// its environment.

#include "commands.h"
#include "os/files.h"
#include "report/handover.h"

namespace ibp {

bool serve_launch(const Strings& arguments) {
    const auto request = arguments.empty() ? std::nullopt : read_launch_request(arguments[0]);
    if (!request) return false;
    leave_the_caller_behind();
    Vantage vantage;
    vantage.environment = true;
    const Report report = preflight(
        request->plan, [&] { return request->limits; }, vantage);
    write_all(reply_fd, write_launch_answer(answer_for(report, *request)));
    return true;
}

}  // namespace ibp
