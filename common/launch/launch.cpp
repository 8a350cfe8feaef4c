#include "launch/launch.h"

#include "limits/origin.h"
#include "os/files.h"
#include "os/identity.h"
#include "os/process.h"
#include "probe/privileged/history_file.h"
#include "probe/privileged/pci_config.h"

namespace ibp {

Reply ask(Child& child, const Request& request, bool becomes_user, const SaveHistory& save) {
    Channel& channel = child.channel;
    const Deadline for_look_up(request.time_left);
    Deadline deadline(request.time_left + time_to_answer);
    channel.send_line(keyed::write(request), deadline);
    const auto user_error = becomes_user ? channel.read_line(for_look_up) : "";
    if (user_error ? !user_error->empty() : !channel.closed) {
        return {{}, printable(user_error.value_or(""))};
    }
    if (const auto history = save ? channel.read_line(deadline) : std::nullopt) {
        const std::string error = history->empty() ? "" : save(printable(*history) + "\n");
        deadline = Deadline(time_to_answer);
        channel.send_line(printable(error), deadline);
    }
    return {child.finish(deadline)};
}

Reply inspect(Request& request, const std::string& user, bool raising, const std::string& command) {
    const Settings& settings = request.plan.settings();
    Inspection& inspection = request.inspection.value();
    request.plan.checks = !probe_in_doubt(request.plan.configuration);
    request.limits = raise_own_limits(settings, raising);
    inspection.container = in_container();
    inspection.slurm_conf = environment_value("SLURM_CONF");

    // Each part has a quarter of the time, so one that hangs leaves the probe enough.
    const Deadline deadline(settings.timeout);
    if (request.plan.probes(request.limits) && inspection.subcommand == "health") {
        inspection.pci =
            read_own_pci_config(settings.ignore_devices, Deadline(settings.timeout / 4));
    }
    SaveHistory save;
    if (inspection.upkeep) {
        const HistoryFile file(settings.state_dir, settings.timeout / 4);
        inspection.history = join(lines_of(replaced(file.text(), "\t", " ")), " ");
        save = [file](const std::string& text) { return file.save(text); };
    }
    request.time_left = deadline.left();
    // Spawned, so that the caller's LD_LIBRARY_PATH and LD_PRELOAD are left behind.
    Child child(user.empty() ? Strings{command, launch_subcommand}
                             : Strings{command, launch_subcommand, user},
                {});
    return ask(child, request, !user.empty(), save);
}

Look look_in(const Reply& reply, const std::function<bool()>& load_may_explain) {
    const std::string verdict = split(reply.first_line(), ' ')[0];
    if (verdict == "OK") return {Look::fit, ""};
    const bool unfit = verdict == "ERROR" || (verdict == "UNLESS-BUSY" && !load_may_explain());
    return {unfit ? Look::unfit : Look::doubtful, reply.fault()};
}

Look look_at_node(const Configuration& configuration, const std::string& node,
                  const std::string& command, const std::function<bool()>& is_busy) {
    Request request{{configuration}, {}, {"", "", "", node}};
    request.inspection = Inspection{"health", "drain", node, false, true};
    Settings& settings = request.plan.configuration.settings;
    constexpr Milliseconds longest(12'000);
    // Where the site allows a check more time than it has here, a timeout proves nothing either.
    const bool excused = settings.timeout > longest || is_busy();
    settings.timeout = std::min(settings.timeout, longest);
    return look_in(inspect(request, settings.health_user, true, command),
                   [&] { return excused || is_busy(); });
}

std::string kept_from(const std::string& earlier) {
    const std::string opening = " (was: ";
    if (earlier.empty()) return "";
    if (!starts_with(earlier, drain_reason_prefix)) return opening + earlier + ")";
    return earlier.substr(std::min(earlier.find(opening), earlier.size()));
}

std::string installed_program(const std::string& beside, const std::string& relative,
                              const std::string& configured) {
    const std::string file = real_path(beside);
    const std::string path = file.substr(0, file.rfind('/') + 1) + relative;
    return !file.empty() && exists(path) ? path : configured;
}

}  // namespace ibp
