#pragma once

// The file that holds the history. A worker makes each access, since a disk can hang.

#include "model/history.h"
#include "os/deadline.h"

namespace ibp {

Moment this_moment();

// Loaded before the counters are read, and saved after. If another run saves in between, this one
// does not: its readings may be the older ones, and the next run sees all that they had.
class HistoryFile {
public:
    HistoryFile(std::string folder, Milliseconds patience);

    History& history() { return history_; }
    // Why history was lost, at the load or now; empty if none was.
    std::string save() const;

private:
    std::string folder_;
    Milliseconds patience_;
    std::string loaded_text_;
    std::string load_error_;
    bool damaged_ = false;
    History history_;
};

// Tells why it could not.
std::string forget_history(const std::string& folder, Milliseconds patience);

}  // namespace ibp
