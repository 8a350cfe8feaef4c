#include <set>

#include "report/report.h"
#include "report/terminal.h"

namespace ibp {
namespace {

std::string headline(const Report& report, const std::string& node, bool colour) {
    const std::string from = printable(node) + ": ";
    const Verdict verdict = verdict_of(report.findings());
    if (verdict == Verdict::fail) {
        return from + painted("FAIL", Severity::failure, colour) +
               ", RDMA jobs cannot rely on this node\n";
    }
    if (verdict == Verdict::unknown) {
        return from + painted("UNKNOWN", Severity::unknown, colour) +
               ", the check was inconclusive\n";
    }

    std::string what = "only the limit was checked";
    const auto& census = report.census();
    if (census && (report.plan.settings().probe != Depth::none || !report.facts.limits)) {
        what = census->has_rdma ? counted(census->usable(), "usable port")
                                : "no RDMA, and none is expected";
    }
    return from + painted("PASS", Severity::note, colour) + ", " + what +
           (has(report.findings(), Severity::warning) ? ", with warnings\n" : "\n");
}

std::string limits_and_library(const Facts& facts) {
    if (!facts.limits) {
        return "This is a copy of a node's files: limits, device nodes and libraries were "
               "not\nchecked.\n";
    }
    const Limits& limits = *facts.limits;
    std::string memlock = describe_size(limits.memlock);
    if (limits.hard != limits.memlock) {
        memlock += " (hard limit: " + describe_size(limits.hard) + ")";
    }
    std::vector<Strings> rows{{"Locked memory", memlock}};
    if (facts.survey && !facts.survey->host.library.empty()) {
        rows.push_back({"libibverbs", facts.survey->host.library});
    }
    if (!probe_depth(facts).empty()) rows.push_back({"Probe", probe_depth(facts)});
    return table(rows);
}

std::string port_table(const Census& census) {
    const auto cell = [](const std::string& text) { return text.empty() ? "-" : text; };
    std::vector<Strings> rows{{"PORT", "STATE", "LINK", "Gb/s", "DRIVER", "FIRMWARE", "PROBE"}};
    Strings uncounted;
    for (const PortView& view : census.ports) {
        const Hardware& hardware = view.adapter->hardware;
        if (!view.counts) uncounted.push_back(view.name());
        rows.push_back({view.name(), cell(view.port->state), cell(view.port->link_layer),
                        view.port->rate > 0 ? thousandths(view.port->rate) : "-",
                        cell(hardware.driver), cell(hardware.firmware),
                        probe_result(*view.adapter)});
    }
    Strings skipped;
    for (const Adapter& adapter : census.survey->adapters) {
        if (adapter.skipped != Adapter::Skipped::no) {
            skipped.push_back(adapter.name);
        } else if (adapter.ports.empty()) {
            rows.push_back({adapter.name, "-", "-", "-", "-", "-", probe_result(adapter)});
        }
    }
    std::string text = rows.size() > 1 ? table(rows) : "";
    if (!uncounted.empty()) {
        text += wrapped("Not counted (see link_layer): " + in_words(uncounted), 0, 2);
    }
    if (!census.without_gids.empty()) {
        text += wrapped("No GID table, so no RDMA: " + ports_in_words(census.without_gids), 0, 2);
    }
    if (!skipped.empty()) text += wrapped("Ignored: " + in_words(skipped), 0, 2);
    return text.empty() ? "" : "\n" + text;
}

std::string cards_text(const Findings& findings) {
    std::set<std::string> listed;
    std::string text;
    for (const Finding& finding : findings) {
        for (const Card& card : finding.cards) {
            if (listed.insert(card.name).second) text += card_text(card.name, card);
        }
    }
    return text.empty() ? "" : "\nCards with a finding:\n" + text;
}

}  // namespace

std::string probe_depth(const Facts& facts) {
    const std::optional<Depth> depth = facts.survey ? facts.depth : Depth::none;
    return depth ? name_of(*depth) : "";
}

std::string probe_result(const Adapter& adapter) {
    if (adapter.trial.state == Trial::State::running) return "unknown";
    if (adapter.trial.state == Trial::State::failed) return "failed";
    return adapter.trial.step == Step::close ? "ok" : "untried";
}

std::string as_text(const Report& report, const std::string& node, bool colour) {
    std::string text = headline(report, node, colour) + "\n" + limits_and_library(report.facts);
    if (const auto& census = report.census()) text += port_table(*census);
    for (const Finding& finding : report.findings()) text += "\n" + finding_text(finding, colour);
    return text + cards_text(report.findings());
}

std::string formatted(const Report& report, const std::string& node, const std::string& format,
                      bool colour) {
    if (format == "json") return as_json(report, node);
    if (format == "line") return as_line(report);
    return format == "prometheus" ? as_prometheus(report, std::time(nullptr))
                                  : as_text(report, node, colour);
}

}  // namespace ibp
