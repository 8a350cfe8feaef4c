// The files that hold the history and the last retest, as text that root does not parse. A worker
// makes each access, since a disk can hang.
#pragma once

#include <string>

#include "os/deadline.h"

namespace ibp {

// The packages remove these by name, and the two in history_file.cpp.
inline constexpr const char* history_name = "/history.json";
inline constexpr const char* last_retest_name = "/retest.json";

struct DiskAnswer {
    std::string text, error;
};

// Loaded before the counters are read, and saved after. If another run saves in between, this one
// does not: its readings may be the older ones, and the next run sees all that they had.
class HistoryFile {
public:
    HistoryFile(std::string folder, Milliseconds patience, const char* name = history_name);

    // Empty if there is none, and "damaged" if it cannot be read or trusted.
    const std::string& text() const { return loaded_.text; }
    // Why history was lost, at the load or now; empty if none was.
    std::string save(const std::string& text) const;

private:
    std::string folder_, path_;
    Milliseconds patience_;
    DiskAnswer loaded_;
};

// Tells why it could not.
std::string forget_history(const std::string& folder, Milliseconds patience);

}  // namespace ibp
