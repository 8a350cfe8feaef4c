#pragma once

// The groups of rules that `judge` applies.

#include "judge/census.h"
#include "model/counters.h"
#include "settings/findings.h"

namespace ibp {

struct Evidence {
    const Facts& facts;
    const Survey& survey;  // the census's
    const Settings& settings;
    const Census& census;
};

inline Subject subject_of(const PortViews& ports) { return about_ports(names_of(ports)); }

inline std::string command_to_bring_up(const std::string& interface) {
    return "ip link set dev " + shell_word(interface) + " up";
}

// Omni-Path counts each packet that a link replays, as sound links often do.
inline bool counts_errors(const CounterEntry& counter, const Adapter& adapter) {
    return counter.sound > 0 && !(starts_with(adapter.hardware.driver, "hfi") &&
                                  counter.name == std::string_view("local_link_integrity_errors"));
}

// Whether a verbs call failed for want of locked memory. ENOMEM has other causes, so the limit is
// blamed only where the arithmetic agrees.
bool stopped_by_limit(const Adapter& adapter, const Facts& facts);

void judge_raise(const Limits& limits, Findings& findings);
void judge_memlock(const Evidence& evidence, Findings& findings);
void judge_adapters(const Evidence& evidence, Findings& findings);
void judge_unfinished(const Evidence& evidence, Findings& findings);
void judge_supply(const Evidence& evidence, Findings& findings);
void judge_inactive(const Evidence& evidence, Findings& findings);
void judge_rates(const Evidence& evidence, Findings& findings);
void judge_addresses(const Evidence& evidence, Findings& findings);
void judge_network(const Evidence& evidence, Findings& findings);
void judge_host(const Evidence& evidence, Findings& findings);
void judge_links(const Evidence& evidence, Findings& findings);
void judge_environment(const Evidence& evidence, Findings& findings);

Finding with_ethernet_hint(const Evidence& evidence, Finding finding);

}  // namespace ibp
