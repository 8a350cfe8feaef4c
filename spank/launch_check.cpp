#include "launch_check.h"

#include <dlfcn.h>

#include "os/files.h"
#include "os/identity.h"
#include "os/supervisor.h"

namespace ibp {
namespace {

// How the command ends when it does not understand its arguments.
constexpr int exit_usage = 2;

// Beside the plugin, wherever the installed tree went; as configured if the plugin was moved alone.
std::string installed_command() {
    Dl_info self{};
    dladdr(&exit_usage, &self);
    const std::string plugin = real_path(self.dli_fname != nullptr ? self.dli_fname : "");
    const std::string beside = plugin.substr(0, plugin.rfind('/') + 1) + IBP_COMMAND_FROM_PLUGIN;
    return !plugin.empty() && exists(beside) ? beside : IBP_COMMAND;
}

// `no_answer` is how the check ended, if one was called for.
Report unprobed(const LaunchRequest& request, const std::optional<Reply>& no_answer) {
    Facts facts;
    facts.limits = request.limits;
    if (no_answer) {
        facts.exempt = exempt_from_memlock();
        facts.time_allowed = request.plan.settings().timeout;
        Survey& survey = facts.survey.emplace();
        survey.timed_out = no_answer->timed_out;
        survey.failure = printable(no_answer->failure);
    }
    return {request.plan, facts, judge_unprobed(facts, request.plan.configuration)};
}

// An upgrade refuses no job, so for the moment that it takes, jobs go unchecked.
Report during_upgrade(const LaunchRequest& request, const std::string& command) {
    Report report = unprobed(request, std::nullopt);
    if (request.plan.settings().ignores(Code::probe_crashed)) return report;
    report.judgement.findings.push_back(
        {Code::probe_crashed,
         {Subject::whole_probe, {"probe"}},
         "this launch was not checked",
         by_administrator("unless an upgrade is under way, install both from the same release"),
         printable(command) + " is older than the plugin",
         Severity::warning});
    return report;
}

}  // namespace

LaunchAnswer check_launch(const LaunchRequest& request, const Strings& environment,
                          SharedDecision::Turn turn) {
    using Turn = SharedDecision::Turn;
    const Plan& plan = request.plan;
    if (plan.mode == Mode::off) return answer_for({plan, {}, {}}, request);
    if (!plan.checks || !plan.settings().calls_for_probe(request.limits)) {
        return answer_for(unprobed(request, std::nullopt), request);
    }
    if (turn != Turn::first) {
        const Reply none{"", turn == Turn::first_is_late, "the task that ran it was killed"};
        return answer_for(unprobed(request, none), request);
    }

    const std::string command = installed_command();
    const Reply reply = spawn_worker({command, launch_subcommand, write_launch_request(request)},
                                     environment, Deadline(time_for_check(plan)));
    if (const auto answer = read_launch_answer(reply.text)) return *answer;
    return answer_for(reply.exit_status == exit_usage ? during_upgrade(request, command)
                                                      : unprobed(request, reply),
                      request);
}

}  // namespace ibp
