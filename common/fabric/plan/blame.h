#pragma once

// From both rounds' evidence to the ports at fault.

#include "fabric/plan/pairs.h"

namespace ibp::fabric {

// A port that failed with every peer, although those peers work with others.
struct PortFault {
    PortId port;
    Symptom symptom;
    Pairs proof;
};

struct RailBlame {
    std::vector<PortFault> faults;
    std::vector<PortIds> split;  // two or more groups between which nothing passes, or none
    Pairs unexplained;           // failed twice, and neither end is to blame more than the other
    PortIds misplaced;           // they belong on another rail, or on none
    bool unproven = false;       // nothing passed, on hardware where that may be our own fault
};

// For each rail.
std::vector<RailBlame> lay_blame(const Network& network);

}  // namespace ibp::fabric
