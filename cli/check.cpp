// `check` and `capture`.

#include "commands.h"
#include "console.h"
#include "launch/answer/answer.h"
#include "model/capture.h"
#include "report/report.h"
#include "site.h"

namespace ibp {
namespace {

std::string hint_about_jobs() {
    if (has_variable("SLURM_JOB_ID") || has_variable("PBS_JOBID")) return "";
    const std::string path = environment_value("PATH");
    const bool slurm = !found_on_path("srun", path).empty();
    if (!slurm && found_on_path("qsub", path).empty()) return "";
    return "\nThis is not a job, and a job's limits and devices may differ. To ask there:\n      " +
           std::string(slurm ? "srun ib-preflight\n" : "echo ib-preflight | qsub\n");
}

}  // namespace

int check_command(const Options& options) {
    auto site = open_site(options, true);
    if (!site) return exit_usage;
    if (options.subcommand == "capture") {
        site->configuration.settings.probe = depth_of_capture(site->configuration.settings);
        return print(write_capture({site->node, site->host, check_site(*site).facts}), exit_pass);
    }
    const Report report = check_site(*site);
    const bool hint = options.format == "text" && site->is_this_host();
    return print(formatted(report, site->node, options.format, wants_colour()) +
                     (hint ? hint_about_jobs() : ""),
                 exit_code_of(verdict_of(report.findings())));
}

int print_inspection(const Request& request, const Reply& reply) {
    const Inspection& inspection = request.inspection.value();
    if (inspection.subcommand != "health" &&
        starts_with(reply.user_error.value_or(""), "there is no user")) {
        return complain("--user: " + *reply.user_error);
    }
    const Answer answer = answer_in(reply, request);
    if (std::string text = answer.text; !text.empty()) {
        // It comes from another user's process, so no escape sequence is let through but our
        // colours.
        for (const std::string colour : {"[1;31m", "[1;35m", "[1;33m", "[32m", "[0m"}) {
            if (inspection.colour) text = replaced(text, "\\x1b" + colour, "\033" + colour);
        }
        return print(text, exit_code_of(verdict_of(answer.findings)));
    }
    if (inspection.subcommand == "capture") {
        return complain(
            answer.findings.empty() ? "the probe gave no answer" : answer.findings[0].message,
            exit_unknown);
    }
    Report report{request.plan, Facts(), {answer.findings, std::nullopt}};
    report.facts.limits = request.limits;
    report.facts.time = std::time(nullptr);
    return print(formatted(report, request.job.node, inspection.format, inspection.colour),
                 exit_code_of(verdict_of(answer.findings)));
}

}  // namespace ibp
