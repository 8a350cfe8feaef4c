#include "jobs/serve.h"

#include "commands.h"
#include "launch/check.h"

namespace ibp {

int serve(const std::string& subcommand, Deadline::Clock::time_point started) {
    return subcommand == launch_subcommand ? serve_launch(started, inspect_under_slurm)
                                           : serve_plugin(subcommand);
}

}  // namespace ibp
