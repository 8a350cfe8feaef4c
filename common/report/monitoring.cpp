// The formats of `health` that other programs read.

#include "model/counters.h"
#include "report/report.h"

namespace ibp {
namespace {

// From labels to value. Two findings can have the same labels, and a series must not repeat.
using Series = std::map<std::string, std::int64_t>;

std::string label(const std::string& name, const std::string& value) {
    return name + "=\"" + replaced(replaced(value, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

std::string gauge(const std::string& name, const std::string& help, const Series& series) {
    const std::string metric = "ib_preflight_" + name;
    std::string text = "# HELP " + metric + " " + help + "\n# TYPE " + metric + " gauge\n";
    for (const auto& [labels, value] : series) {
        text += metric + (labels.empty() ? "" : "{" + labels + "}") + " " + std::to_string(value) +
                "\n";
    }
    return text;
}

std::string labels_of(const PortView& view) {
    return label("device", view.adapter->name) + "," +
           label("port", std::to_string(view.port->number));
}

std::string history_gauges(const Census& census) {
    Series outages;
    Series errors;
    for (const PortView& view : census.ports) {
        const Reading* reading = reading_of(*view.adapter, *view.port);
        if (reading == nullptr) continue;
        for (const CounterEntry& entry : counter_table) {
            const std::string counter = entry.name;
            if (reading->values.count(counter) == 0) continue;
            std::int64_t& sample = counter == outage_counter
                                       ? outages[labels_of(view)]
                                       : errors[labels_of(view) + "," + label("counter", counter)];
            sample = tally_of(*reading, counter).in_window;
        }
    }
    return gauge("port_outages", "How often the port went down within 24 hours.", outages) +
           gauge("port_errors", "How much an error counter rose within an hour.", errors);
}

// Unlike a finding's series, these are also there while all is well.
std::string finding_gauges(const Findings& findings) {
    std::string text;
    for (const Code code : {Code::link_flapping, Code::link_errors, Code::gpudirect_missing,
                            Code::acs_enabled, Code::not_enforced}) {
        const bool found = any(findings, [&](const Finding& finding) {
            return finding.code == code && finding.severity <= severity_of(code);
        });
        text +=
            gauge(std::string(entry_of(code).identifier),
                  "1 if the node has the finding " + name_of(code) + ".", {{"", found ? 1 : 0}});
    }
    return text;
}

}  // namespace

std::string as_prometheus(const Report& report, std::time_t now) {
    Series verdicts;
    for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::unknown}) {
        verdicts[label("verdict", name_of(verdict))] =
            verdict == verdict_of(report.findings()) ? 1 : 0;
    }
    Series findings;
    for (const Finding& finding : report.findings()) {
        findings[label("code", name_of(finding.code)) + "," +
                 label("severity", name_of(finding.severity)) + "," +
                 label("subject", finding.subject.text())] = 1;
    }
    const Census census = report.census().value_or(Census(Survey(), Settings()));
    Series usable;
    Series rates;
    for (const PortView& view : census.ports) {
        const std::string labels = labels_of(view);
        usable[labels] = view.usable() ? 1 : 0;
        if (view.port->rate > 0) rates[labels] = view.port->rate * (1'000'000 / 8);
    }
    return gauge("verdict", "1 for the verdict of the last health check.", verdicts) +
           gauge("finding", "1 for each finding.", findings) +
           gauge("usable_ports", "Ports that carry jobs and are usable.",
                 {{"", static_cast<std::int64_t>(census.usable())}}) +
           gauge("port_usable", "1 if the port is active and its device passed the probe.",
                 usable) +
           gauge("port_rate_bytes_per_second", "The rate of an active port.", rates) +
           history_gauges(census) + finding_gauges(report.findings()) +
           gauge("last_run_timestamp_seconds", "When the check ran.", {{"", now}});
}

std::string as_line(const Report& report) {
    const Verdict verdict = verdict_of(report.findings());
    std::string line = verdict == Verdict::pass   ? "OK ib-preflight"
                       : verdict == Verdict::fail ? "ERROR ib-preflight"
                                                  : "UNKNOWN ib-preflight";
    const std::string codes = codes_of(report.findings(), Severity::warning);
    if (codes.empty()) return line + "\n";

    line += ": " + codes + ": ";
    for (const char c : report.findings()[0].message.substr(0, 160)) {
        if (c != '(' && c != ')') line += c == ';' ? ',' : c;
    }
    return keep_characters(line, " ._:,/=-") + "\n";
}

}  // namespace ibp
