#pragma once

#include <string>

namespace ibp {

struct LogEntry {
    std::string line;  // an empty one is not sent
    bool warning = false;
};

// Sends one line, tagged ib-preflight, or drops it if the syslog daemon is not keeping up.
// syslog(3) would wait for it, and would share its state with the scheduler's own logging.
void send_to_syslog(const LogEntry& entry);

}  // namespace ibp
