#pragma once

// The groups of rules that `judge` applies, a file each.

#include "judge/census.h"
#include "settings/findings.h"

namespace ibp {

struct Evidence {
    const Facts& facts;
    const Survey& survey;  // the census's
    const Settings& settings;
    const Census& census;
};

// Whether a verbs call failed for want of locked memory. ENOMEM has other causes, so the limit is
// blamed only where the arithmetic agrees.
bool stopped_by_limit(const Adapter& adapter, const Facts& facts);

void judge_raise(const Limits& limits, Findings& findings);
void judge_memlock(const Evidence& evidence, Findings& findings);
void judge_adapters(const Evidence& evidence, Findings& findings);
void judge_unfinished(const Evidence& evidence, Findings& findings);
void judge_supply(const Evidence& evidence, Findings& findings);
void judge_ports(const Evidence& evidence, Findings& findings);
void judge_network(const Evidence& evidence, Findings& findings);
void judge_host(const Evidence& evidence, Findings& findings);
void judge_links(const Evidence& evidence, Findings& findings);
void judge_environment(const Evidence& evidence, Findings& findings);

Finding with_ethernet_hint(const Evidence& evidence, Finding finding);

}  // namespace ibp
