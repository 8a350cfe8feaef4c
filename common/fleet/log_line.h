#pragma once

#include <optional>

#include "text/text.h"

namespace ibp {

// The line that a launch logs, as a system log gives it back. All of its text is printable. What
// the line gives as "-" is empty.
struct LogLine {
    enum class Kind {
        launch,
        requeue,     // of `job`
        drain,       // of `node`
        unreadable,  // a launch's, but cut short or in a wrapping that is not known
        remark,      // journalctl's own, such as "-- No entries --"
    };

    Kind kind = Kind::launch;
    std::uint32_t times = 1;  // rsyslog folds repeats into one line
    std::string host = {};    // as the log has it, if it does
    std::string job = {};
    std::string user = {};
    std::string mode = {};
    std::string outcome = {};
    std::string findings = {};
    std::string subjects = {};
    bool blames_nodes = true;
    std::optional<std::string> node = {};  // release 1.0 logs neither of these
    std::optional<std::string> would_refuse = {};
};

// As a JSON array of the journal's entries does.
bool holds_several_entries(std::string_view line);

// Nothing for other programs' lines, and for those of our sentences that tell of no requeue or
// drain.
std::optional<LogLine> read_log_line(std::string_view line);

}  // namespace ibp
