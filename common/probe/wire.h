#pragma once

// The probe's reply: lines of tab-separated fields, "KIND ADAPTER FIELD...". Each line is one
// atomic write, so the processes that probe adapters side by side can share a pipe, and what was
// sent before a hang or a crash still counts.

#include <string>
#include <string_view>

#include "model/facts.h"

namespace ibp {

struct Listed {
    std::string name;
    bool skipped = false;
};
struct Skipped {};
struct Died {
    std::string ending;
};
struct Progress {
    std::string action;
    std::string failure;
    bool finished = false;
};

// `adapter` counts from 0 in the order of the Listed records; the node's own records ignore it.
template <class Record>
std::string encode(Record record, std::size_t adapter = 0);

template <class Record>
void send(const Record& record, std::size_t adapter = 0);

// Takes any bytes. A line that is cut short or makes no sense is passed over.
Survey decode(std::string_view reply);

}  // namespace ibp
