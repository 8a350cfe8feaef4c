#include "node_check.h"

#include "command.h"
#include "installed.h"
#include "launch/answer/image.h"
#include "os/syslog.h"

namespace ibp {
namespace {

Answer check_host(spank_t spank, const Request& request) {
    Child launch({installed_launch()}, judged_variables(spank));
    return answer_in(ask(launch, request, false), request);
}

Answer check_image(spank_t spank, const Place& place, const Request& request) {
    Strings environment = judged_variables(spank);
    // Many images have their libibverbs only by these.
    for (const std::string name : {"LD_LIBRARY_PATH", "RDMAV_DRIVERS", "IBV_DRIVERS"}) {
        const std::string value = job_variable(spank, name);
        if (!value.empty()) environment.emplace_back(name).append("=").append(value);
    }
    const ChildResult result = place.ask_in_image(request, environment).result;
    const auto image = read_answer(result.output);
    const Answer host = image && !calls_for_the_host(*image) ? *image : check_host(spank, request);
    if (image && is_conclusive(*image, host)) {
        return for_image(*image, host, request.plan, nodes_in_step(spank) > 1);
    }
    std::string why = result.output.empty() ? result.failure : result.output;
    if (image) why = codes_of(image->under_strict, Severity::unknown);
    log_unchecked(request, "the image", why);
    return for_unseen_image(host, environment);
}

}  // namespace

void log_unchecked(const Request& request, const std::string& what, const std::string& why) {
    send_to_syslog({"step " + request.job.job + "." + request.job.step + " on " +
                        printable(request.job.node) + ": " + what +
                        " was not checked: " + printable(lines_of(why)[0].substr(0, 200)),
                    false});
}

Answer check_for_step(spank_t spank, const Place& place, const Request& request,
                      bool may_start_images) {
    if (!request.plan.probes(request.limits)) return answer_in(std::nullopt, request);
    if (!place.obstacle().empty()) {
        log_unchecked(request, "the node", place.obstacle());
        return answer_in(std::nullopt, request);
    }
    if (place.in_image()) return check_image(spank, place, request);
    Answer host = check_host(spank, request);
    if (host.findings.empty() && host.under_strict.empty()) return host;
    if (names_an_image(spank)) return for_unseen_image(host, judged_variables(spank));
    return may_start_images && pyxis_is_loaded() ? without_software(host) : host;
}

}  // namespace ibp
