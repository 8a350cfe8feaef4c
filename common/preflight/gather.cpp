#include "preflight/gather.h"

#include <fcntl.h>

#include "os/identity.h"
#include "probe/wire.h"

namespace ibp {
namespace {

Reply start_probe(const ProbeRequest& request, const std::string& command, Milliseconds timeout) {
    const Deadline deadline(timeout);
    if (command.empty()) return run_supervised([&] { probe(request); }, deadline);
    return spawn_supervised(
        {command, probe_subcommand, std::to_string(timeout.count()), request.user, request.group,
         canonical_count(request.memlock), std::to_string(static_cast<int>(request.depth)),
         canonical_count(request.to_register), join(request.ignore_devices, ",")},
        deadline);
}

Survey survey_of(const Reply& reply) {
    Survey survey = decode(reply.text);
    survey.timed_out = reply.timed_out;
    if (survey.failure.empty() && !survey.finished) {
        survey.failure =
            reply.failure.empty() ? "ended without an answer" : printable(reply.failure);
    }
    return survey;
}

}  // namespace

void gather(const Settings& settings, const Vantage& vantage, Facts& facts) {
    const std::optional<Limits>& limits = facts.limits;
    facts.time_allowed = settings.timeout;
    facts.exempt = limits && one_of(vantage.user, {"", "root"}) && exempt_from_memlock();
    if (vantage.environment) {
        for (const char* name :
             {"NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA", "UCX_TLS", "UCX_NET_DEVICES"}) {
            const std::string value = printable(environment_value(name));
            if (!value.empty()) facts.environment[name] = value;
        }
    }
    // With probe=none the node is looked at only to learn whether a low limit matters there.
    const bool low = limits && limits->memlock < settings.needed_memlock();
    if (settings.probe == Depth::none && limits && !low) return;

    const ProbeRequest request{
        vantage.user,           vantage.group,
        vantage.sysroot,        limits ? limits->memlock : Limit{0},
        settings.probe,         std::min(settings.needed_memlock(), Limit{512 * MiB}),
        settings.ignore_devices};
    facts.survey = survey_of(
        vantage.lost ? *vantage.lost : start_probe(request, vantage.command, settings.timeout));
}

void serve_probe(const Strings& arguments) {
    if (arguments.size() < 7 || fcntl(reply_fd, F_GETFD) < 0) return;
    const auto timeout = to_number<int>(arguments[0]);
    const auto memlock = parse_count(arguments[3]);
    const auto depth = to_number<int>(arguments[4]);
    const auto to_register = parse_count(arguments[5]);
    if (!timeout || !memlock || !depth || !to_register) return;
    const ProbeRequest request{arguments[1],
                               arguments[2],
                               "",
                               *memlock,
                               static_cast<Depth>(*depth),
                               *to_register,
                               nonempty_pieces(arguments[6], ',')};
    supervise([&] { probe(request); }, Deadline(Milliseconds(*timeout)));
}

}  // namespace ibp
