#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"
#include "judge/census.h"
#include "report/terminal.h"
#include "site.h"

namespace ibp {
namespace {

// A front-end port is no rail, unless the node has no other.
bool is_beside_rails(const PortView& view, const Census& census) {
    return view.front_end && any(census.ports, [](const PortView& other) {
               return other.counts_and_is_active() && !other.front_end;
           });
}

// What a line that is taken from this node would let pass on others.
Strings doubts_about(const Census& census, std::int64_t slowest) {
    Strings doubts;
    const auto add = [&](const Strings& names, const std::string& what) {
        if (!names.empty()) doubts.push_back(what + ": " + in_words(names));
    };
    const PortViews counted = census.where(
        [&](const PortView& view) { return view.counts && !is_beside_rails(view, census); });
    const PortViews front_ends = census.where(
        [&](const PortView& view) { return view.counts && is_beside_rails(view, census); });
    const auto ports = [&](const PortTest& test) { return names_of(filtered(counted, test)); };
    const bool rates_differ =
        any(counted, [&](const PortView& view) { return view.port->rate > slowest; });
    Strings bare;
    for (const BareCard& card : census.survey->bare_cards) {
        if (card.kind == BareCard::Kind::fabric) bare.push_back(card.address);
    }
    add(ports(std::not_fn(&PortView::active)),
        "these ports are not active and were left out; repair any that is not a spare");
    add(bare, "these cards have no driver and were left out; load it if jobs should use them");
    add(names_of(front_ends),
        "these ports have the node's own address or its default route, and were left out");
    add(ports([](auto& view) { return !view.port->dead_members.empty(); }),
        "these ports are on a bond with a member that is down, so their rate may be low");
    add(ports([&](auto& view) { return rates_differ && view.port->rate == slowest; }),
        "min_rate was taken from these ports, which are slower than the rest");
    return doubts;
}

int suggest(Site site, const std::string& format) {
    site.configuration.settings.probe = Depth::quick;
    const std::optional<Census> found = check_site(site).census();
    if (!found || !found->survey->finished() || found->unread > 0) {
        return complain("the probe did not finish; see `ib-preflight check`", exit_unknown);
    }

    const Census& census = *found;
    Strings ports;
    std::int64_t slowest = 0;
    for (const PortView& view : census.ports) {
        if (!view.counts_and_is_active() || is_beside_rails(view, census)) continue;
        ports.push_back(view.name());
        const std::int64_t rate = view.port->rate;
        if (rate > 0 && (slowest == 0 || rate < slowest)) slowest = rate;
    }
    if (ports.empty()) {
        return complain("this node has no active port, so there is nothing to suggest",
                        exit_failure);
    }

    std::string line =
        "nodes=" + printable(short_name(site.host)) + " min_ports=" + std::to_string(ports.size());
    // Names that the settings cannot hold are left to min_ports.
    const std::string names = join(ports, ",");
    if (keep_characters(names, "._-:,") == names) line += " ports=" + names;
    if (slowest > 0) line += " min_rate=" + thousandths(slowest);
    const Strings doubts = doubts_about(census, slowest);
    for (const std::string& doubt : doubts) complain("warning: " + doubt);
    const nlohmann::json object{{"suggestion", line}, {"warnings", doubts}};
    return print((format == "json" ? object.dump() : line) + "\n", exit_pass);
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
        const std::string source = value_or(configuration.sources, key, "default");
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
            (off ? "# /etc/ib-preflight.off exists: the plugin and the prologs do nothing\n" : ""),
        exit_pass);
}

}  // namespace ibp
