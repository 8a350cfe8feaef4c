#include <nlohmann/json.hpp>

#include "judge/census.h"
#include "report/formats.h"

namespace ibp {
namespace {

using nlohmann::json;

json text_or_null(const std::string& text) { return text.empty() ? json() : json(text); }

json bytes_or_unlimited(Limit limit) {
    return limit == Limit::unlimited ? json("unlimited") : json(value_of(limit));
}

json finding_object(const Finding& finding) {
    return {{"code", name_of(finding.code)},
            {"severity", name_of(finding.severity)},
            {"subject", finding.subject.text()},
            {"message", finding.message},
            {"cause", text_or_null(finding.cause)},
            {"remedy", remedy_text(finding.remedy)},
            {"command", text_or_null(join(finding.remedy.commands, "\n"))}};
}

json port_object(const PortView& view) {
    const Port& port = *view.port;
    return {{"port", port.number},
            {"state", text_or_null(port.state)},
            {"link_layer", port.link_layer.empty() ? "Unknown" : port.link_layer},
            {"rate_gbps", port.rate > 0 ? json(static_cast<double>(port.rate) / 1000) : json()},
            {"counted", view.counts},
            {"usable", view.usable()}};
}

json adapter_array(const Census& census) {
    json adapters = json::array();
    for (const Adapter& adapter : census.survey->adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        json ports = json::array();
        for (const PortViews* views : {&census.ports, &census.without_gids}) {
            for (const PortView& view : *views) {
                if (view.adapter == &adapter) ports.push_back(port_object(view));
            }
        }
        adapters.push_back({{"name", adapter.name},
                            {"driver", text_or_null(adapter.hardware.driver)},
                            {"firmware", text_or_null(adapter.hardware.firmware)},
                            {"probe", probe_result(adapter)},
                            {"ports", ports}});
    }
    return adapters;
}

}  // namespace

std::string as_json(const Report& report, const std::string& node) {
    const Facts& facts = report.facts;
    json rest{{"findings", json::array()},
              {"adapters", nullptr},
              {"library", nullptr},
              {"memlock", nullptr}};
    for (const Finding& finding : report.findings()) {
        rest["findings"].push_back(finding_object(finding));
    }
    if (facts.limits) {
        rest["memlock"] = {{"soft", bytes_or_unlimited(facts.limits->memlock)},
                           {"hard", bytes_or_unlimited(facts.limits->hard)},
                           {"exempt", facts.exempt}};
    }
    if (const auto& census = report.census()) {
        rest["adapters"] = adapter_array(*census);
        rest["library"] = text_or_null(census->survey->host.library);
    }
    // These three lead, so that even a report that is cut short says whose it is.
    return R"({"schema":)" + std::to_string(json_schema) + R"(,"node":)" +
           json(printable(node)).dump() + R"(,"verdict":")" +
           name_of(verdict_of(report.findings())) + "\"," + rest.dump().substr(1) + "\n";
}

}  // namespace ibp
