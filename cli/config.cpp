#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"
#include "judge/census.h"
#include "report/terminal.h"

namespace ibp {
namespace {

int suggest(Site site, const std::string& format) {
    Settings& settings = site.configuration.settings;
    settings.probe = Depth::quick;
    const Survey survey = check_site(site, "").facts.survey.value_or(Survey());
    const Census census(survey, settings);
    if (!survey.finished || census.unread > 0) {
        return complain("the probe did not finish; see `ib-preflight check`", exit_unknown);
    }

    Strings ports;
    std::int64_t slowest = 0;
    for (const PortView& view : census.ports) {
        if (!view.counts || !view.port->active()) continue;
        ports.push_back(view.name());
        const std::int64_t rate = view.port->rate;
        if (rate > 0 && (slowest == 0 || rate < slowest)) slowest = rate;
    }
    if (ports.empty()) return complain("this node has no active port to be held to", exit_failure);

    std::string line =
        "nodes=" + printable(site.host) + " min_ports=" + std::to_string(ports.size());
    // Names that the settings cannot hold are left to min_ports.
    const std::string names = join(ports, ",");
    if (keep_characters(names, "._-:,") == names) line += " ports=" + names;
    if (slowest > 0) line += " min_rate=" + thousandths(slowest);
    return print((format == "json" ? nlohmann::json{{"suggestion", line}}.dump() : line) + "\n",
                 exit_pass);
}

}  // namespace

int config_command(const Options& options) {
    const auto site = open_site(options, true);
    if (!site) return exit_usage;
    if (options.suggest) return suggest(*site, options.format);

    const Configuration& configuration = site->configuration;
    std::vector<Strings> rows;
    nlohmann::json settings;
    for (const Setting& setting : setting_table()) {
        const std::string key(setting.key);
        const std::string value = setting.show(configuration.settings);
        const std::string source =
            configuration.sources.count(key) > 0 ? configuration.sources.at(key) : "default";
        rows.push_back({key + "=" + value, "# " + source});
        settings[key] = {{"value", value}, {"source", source}};
    }
    const bool off = site->sysroot.empty() && switched_off();
    if (options.format == "json") {
        const nlohmann::json all{
            {"node", printable(site->node)}, {"settings", settings}, {"switched_off", off}};
        return print(all.dump() + "\n", exit_pass);
    }
    return print(
        table(rows) +
            (off ? "# /etc/ib-preflight.off exists: the plugin and the prologue do nothing\n" : ""),
        exit_pass);
}

}  // namespace ibp
