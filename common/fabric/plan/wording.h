#pragma once

// The findings about links. Each gives the cause that its nodes can see, before it names a cable.

#include "fabric/plan/results.h"

namespace ibp::fabric {

Strings nodes_of(const Network& network, const PortIds& ports);
PortIds ends_of(const Pairs& pairs);

// With the usual remedy for its code. That of one node has the ports' cards.
Finding finding_about(const Network& network, Code code, const PortIds& ports,
                      const std::string& message);
Finding between_pairs(const Network& network, Code code, const Pairs& pairs,
                      const std::string& what);

Finding fault_of(const Network& network, const PortFault& fault, View view);
// All of `pairs` have the same symptom.
Finding unexplained_of(const Network& network, const Pairs& pairs, View view);
Finding split_of(const Network& network, const Rail& rail, const std::vector<PortIds>& groups,
                 View view);

// Makes it a finding about ports that each reached the port of another rail and not their own.
void explain_swap(const Network& network, const std::map<PortId, PortId>& reached,
                  Finding& finding);

}  // namespace ibp::fabric
