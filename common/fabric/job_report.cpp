#include "fabric/job_report.h"

#include <nlohmann/json.hpp>

#include "report/terminal.h"
#include "settings/hostlist.h"

namespace ibp {

FabricReport::FabricReport(const std::vector<fabric::Card>& cards, fabric::Outcome outcome,
                           const Settings& settings)
    : outcome_(std::move(outcome)) {
    Settings of_node;
    for (std::size_t rank = 0; rank < cards.size(); ++rank) {
        if (cards[rank].node.empty()) continue;
        of_node.ignore = cards[rank].ignore;
        of_node.fail = cards[rank].fail;
        apply_site_choices(outcome_.by_rank[rank], of_node);
        fleet_.add_node(cards[rank].node, outcome_.by_rank[rank]);
    }
    for (const fabric::SharedFinding& shared : outcome_.shared) {
        Findings kept{shared.finding};
        apply_site_choices(kept, settings);
        if (!kept.empty()) fleet_.add_between(shared.nodes, kept[0]);
    }
}

std::string FabricReport::as_text(bool colour) const {
    std::string rails;
    for (const fabric::TestedRail& rail : outcome_.rails) {
        std::string line = "tested " + rail.name + " on " + counted(rail.nodes.size(), "node");
        if (rail.speed.median > 0) {
            line += ": median " + fabric::describe_speed(rail.speed.median) + ", from " +
                    fabric::describe_speed(rail.speed.least) + " to " +
                    fabric::describe_speed(rail.speed.most);
        }
        rails += line + "\n";
    }
    for (const auto& [what, nodes] : outcome_.untested) {
        rails += wrapped(
            "not tested: " + what.first + " on " + fold_hosts(nodes) + ": " + what.second, 0, 2);
    }
    // The verdict stays the first line, and what to exclude the last.
    std::string text = fleet_as_text(fleet_, colour);
    return text.insert(text.find('\n') + 1, rails);
}

std::string FabricReport::as_json() const {
    using nlohmann::json;
    json all = json::parse(fleet_as_json(fleet_));
    all["rails"] = json::array();
    all["not_tested"] = json::array();
    for (const fabric::TestedRail& rail : outcome_.rails) {
        const auto gbps = [](std::uint64_t bytes) {
            // Not std::round, for which every launch would load libm.
            const std::uint64_t kilobits = (bytes + 62) / 125;
            return static_cast<double>(kilobits) / 1e6;
        };
        const fabric::RailSpeed& speed = rail.speed;
        const json figures{
            {"min", gbps(speed.least)}, {"median", gbps(speed.median)}, {"max", gbps(speed.most)}};
        all["rails"].push_back({{"port", rail.name},
                                {"link_layer", rail.link_layer},
                                {"nodes", fold_hosts(rail.nodes)},
                                {"gbps", speed.median > 0 ? figures : json()}});
    }
    for (const auto& [what, nodes] : outcome_.untested) {
        all["not_tested"].push_back(
            {{"port", what.first}, {"reason", what.second}, {"nodes", fold_hosts(nodes)}});
    }
    return all.dump() + "\n";
}

}  // namespace ibp
