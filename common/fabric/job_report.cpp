#include "fabric/job_report.h"

#include <nlohmann/json.hpp>

#include "report/terminal.h"
#include "settings/findings.h"
#include "settings/hostlist.h"

namespace ibp {

FabricReport::FabricReport(const std::vector<fabric::NodeInfo>& nodes,
                           fabric::FabricResults results, const Settings& settings)
    : results_(std::move(results)) {
    Settings of_node;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
        if (nodes[rank].name.empty()) continue;
        of_node.ignore = nodes[rank].ignore;
        of_node.fail = nodes[rank].fail;
        apply_site_choices(results_.by_rank[rank], of_node);
        fleet_.add_node(nodes[rank].name, results_.by_rank[rank]);
    }
    apply_site_choices(results_.between_nodes, settings);
    for (const Finding& finding : results_.between_nodes) {
        fleet_.add_between(hosts_in(finding.nodes), finding);
    }
}

FabricReport FabricReport::of_failed_step(const std::string& reason, const Settings& settings) {
    return {{}, {{}, {fabric::without_blame(fabric::peer_silent(reason), {})}}, settings};
}

std::string FabricReport::as_text(bool colour) const {
    std::string rails;
    for (const fabric::TestedRail& rail : results_.rails) {
        std::string line = "tested " + rail.name + " on " + counted(rail.nodes.size(), "node");
        if (rail.speed.median > 0) {
            line += ": median " + fabric::describe_speed(rail.speed.median) + ", from " +
                    fabric::describe_speed(rail.speed.least) + " to " +
                    fabric::describe_speed(rail.speed.most);
        }
        rails += line + "\n";
    }
    for (const auto& [what, nodes] : results_.untested) {
        rails += wrapped(
            "not tested: " + what.first + " on " + fold_hosts(nodes) + ": " + what.second, 0, 2);
    }
    // The verdict stays the first line, and what to exclude the last.
    std::string text = fleet_as_text(fleet_, colour);
    if (results_.by_rank.empty()) {
        text.replace(0, std::min(text.find("\n\n"), text.size() - 1), "no node was tested");
    }
    return text.insert(text.find('\n') + 1, rails);
}

std::string FabricReport::as_json() const {
    using nlohmann::json;
    json all = json::parse(fleet_as_json(fleet_));
    all["rails"] = json::array();
    all["not_tested"] = json::array();
    for (const fabric::TestedRail& rail : results_.rails) {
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
    for (const auto& [what, nodes] : results_.untested) {
        all["not_tested"].push_back(
            {{"port", what.first}, {"reason", what.second}, {"nodes", fold_hosts(nodes)}});
    }
    return all.dump() + "\n";
}

}  // namespace ibp
