#include "model/finding_json.h"
#include "report/report.h"
#include "text/formats.h"

namespace ibp {
namespace {

using nlohmann::json;

// FNV-1a, which unlike std::hash is the same in every build.
std::string digest_of(const Settings& settings) {
    std::uint32_t hash = 2166136261U;
    for (const Setting& setting : setting_table()) {
        // A later release's new keys change it only where they are set.
        if (setting.show(settings) == setting.show(Settings())) continue;
        for (const char byte : std::string(setting.key) + "=" + setting.show(settings) + " ") {
            hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
        }
    }
    return hexadecimal(hash, 8);
}

json port_object(const PortView& view) {
    const Port& port = *view.port;
    return {{"port", port.number},
            {"state", text_or_null(port.state)},
            {"link_layer", port.link_layer.empty() ? "Unknown" : port.link_layer},
            {"rate_gbps", port.rate > 0 ? json(static_cast<double>(port.rate) / 1000) : json()},
            {"mtu", port.mtu > 0 ? json(port.mtu) : json()},
            {"counted", view.counts},
            {"usable", view.usable()}};
}

json adapter_array(const Census& census) {
    json adapters = json::array();
    for (const Adapter& adapter : census.survey->adapters) {
        if (adapter.skipped != Adapter::Skipped::no) continue;
        json ports = json::array();
        for (const PortView& view : census.every_port()) {
            if (view.adapter == &adapter) ports.push_back(port_object(view));
        }
        adapters.push_back({{"driver", text_or_null(adapter.hardware.driver)},
                            {"probe", probe_result(adapter)},
                            {"ports", ports}});
        adapters.back().update(card_object(card_of(adapter)));
    }
    return adapters;
}

}  // namespace

json card_object(Card card) {
    json object;
    card.visit_keys([&](auto key, auto& value) { object[std::string(key)] = text_or_null(value); });
    return object;
}

std::string as_json(const Report& report, const std::string& node) {
    const Facts& facts = report.facts;
    json rest{{"findings", mapped(report.findings(), object_of)},
              {"version", IBP_VERSION},
              {"mode", name_of(facts.switched_off ? Mode::off : report.plan.settings().mode)},
              {"settings_digest", digest_of(report.plan.settings())},
              {"time", text_or_null(facts.time ? time_text(*facts.time, "%FT%TZ") : "")},
              {"probe", text_or_null(probe_depth(facts))},
              {"adapters", nullptr},
              {"library", nullptr},
              {"memlock", nullptr}};
    if (facts.limits) {
        rest["memlock"] = {{"soft", keyed::as_tree(facts.limits->memlock)},
                           {"hard", keyed::as_tree(facts.limits->hard)},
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
