#include "launch/inspection.h"

#include <ctime>

#include "judge/health/last_retest.h"
#include "model/capture.h"
#include "model/history.h"
#include "os/files.h"
#include "os/process.h"
#include "probe/privileged/history_file.h"

namespace ibp {
namespace {

Moment this_moment() {
    timespec uptime{};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return {printable(trim(read_file("/proc/sys/kernel/random/boot_id", 64).text)), uptime.tv_sec,
            std::time(nullptr)};
}

// Has the caller save the history with this run's readings. Tells why any of it was lost.
std::string keep_history(const Request& request, const std::optional<History>& stored, Facts& facts,
                         const SaveHistory& save) {
    const auto was_read = [](const Adapter& adapter) { return !adapter.readings.empty(); };
    const bool has_news = facts.survey && any(facts.survey->adapters, was_read);
    History history = stored.value_or(History());
    if (has_news) remember(history, *facts.survey, this_moment());
    std::string error = save(has_news ? std::string(trim(write_history(history))) : "");
    if (!error.empty() || stored || !has_news) return error;
    return request.plan.settings().state_dir + history_name +
           " was damaged or of a later release, and has been replaced";
}

// By a worker, since a disk can hang.
LastRetest stored_retest(const std::string& sysroot, const Settings& settings) {
    const auto read = [&] {
        const FileText file =
            read_file(Tree(sysroot).locate(settings.state_dir + last_retest_name), 1 << 20);
        return file.only_root_writes ? file.text : "";
    };
    return read_last_retest(ask_worker(read, Deadline(settings.timeout / 4)).output);
}

}  // namespace

std::string drain_line(const Report& report, Occasion occasion) {
    Report proven = report;
    for (const bool idle : {false, true}) {
        occasion.idle = idle;
        proven.judgement.findings = filtered(report.findings(), [&](const Finding& finding) {
            return is_reason_to_drain(finding, occasion);
        });
        if (!proven.findings().empty()) {
            return replaced(as_line(proven), "ERROR ib-", idle ? "UNLESS-BUSY ib-" : "ERROR ib-");
        }
    }
    return replaced(as_line(report), "ERROR ib-", "UNKNOWN ib-");
}

Report inspect_node(const Request& request, ProbeOptions options, const SaveHistory& save,
                    Deadline deadline) {
    const Plan& plan = request.plan;
    const Inspection& inspection = request.inspection.value();
    const bool health = inspection.subcommand == "health";
    const std::optional<History> history =
        inspection.history.empty() ? History() : read_history(inspection.history);
    const LastRetest last_retest = inspection.upkeep && !inspection.without_last_retest
                                       ? stored_retest(options.sysroot, plan.settings())
                                       : LastRetest();
    options.asked = !health;
    options.details = true;
    options.pci = keyed::parse<PciConfig>(inspection.pci).value_or(PciConfig());
    options.counters = inspection.upkeep;
    options.refusing_ports = refusing_ports(history.value_or(History()), this_moment());
    if (!health) options.find_plugin_use = {};
    Facts facts =
        gather(plan, options.sysroot.empty() ? std::optional(request.limits) : std::nullopt,
               options, deadline);
    facts.container = inspection.container;
    if (inspection.upkeep) {
        facts.switched_off = switched_off();
        facts.history_error = keep_history(request, history, facts, save);
    }
    if (!health) return {plan, facts, judge(facts, plan.configuration, true)};
    Judgement judgement = judge_fitness(facts, plan.configuration, inspection.as_strict);
    add_faults_of(last_retest, request.job.node, plan.configuration, judgement.findings);
    return {plan, facts, judgement};
}

Answer answer_inspection(const Request& request, const ProbeOptions& options, Channel& caller,
                         Deadline deadline) {
    const auto through_caller = [&](const std::string& history) {
        const Deadline patience(std::chrono::hours(1));
        caller.send_line(history, patience);
        return caller.read_line(patience).value_or("");
    };
    const Report report = inspect_node(request, options, through_caller, deadline);
    const Inspection& inspection = request.inspection.value();
    if (inspection.subcommand == "capture") {
        return {{}, {}, write_capture({request.job.node, inspection.host, report.facts})};
    }
    if (one_of(inspection.format, {"prolog", "drain"})) {
        return {{}, {}, drain_line(report, {has_just_booted(), inspection.format == "drain"})};
    }
    return {without_notes(report.findings()),
            {},
            formatted(report, request.job.node, inspection.format, inspection.colour)};
}

}  // namespace ibp
