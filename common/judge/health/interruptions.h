// What happened to a node's ports between the launch of a step and its failure.
#pragma once

#include "judge/judge.h"

namespace ibp {

struct PortMark {
    std::string adapter;
    Reading reading;  // only its number, for a port that has no counters
    IBP_KEYS(adapter, reading)
};

// How a launch found the ports that its job can use.
struct LinkMarks {
    std::vector<PortMark> ports;
    Variables variables = {};  // the job's, which a later test of its links must go by
    std::int64_t time = 0;
    IBP_KEYS(ports, variables, time)
};

// One line, from facts that were gathered with counters. Empty if the job has no port here.
std::string write_marks(const Facts& facts, const Census& census);

struct Interruption {
    Finding finding;
    std::string event;  // the same for each step that lived through it
};

// At most one for each port.
std::vector<Interruption> interruptions_since(const LinkMarks& marks, const Facts& facts);

// That blames nobody, since a peer that has crashed causes it too.
bool retries_ran_out(const LinkMarks& marks, const Facts& facts);

}  // namespace ibp
