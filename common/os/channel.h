#pragma once

#include <optional>
#include <string>

#include "os/deadline.h"
#include "os/fd.h"

namespace ibp {

inline constexpr std::size_t max_reply_bytes = 4 << 20;

// One end of a socket that carries lines. No call outlasts its deadline.
struct Channel {
    bool send_line(const std::string& line, Deadline deadline) const;
    // Nothing if the deadline passes first, the other end goes, or the line is too long.
    std::optional<std::string> read_line(Deadline deadline);
    // Takes what has come, without waiting.
    void receive();
    bool overflowed() const { return unread.size() > max_bytes; }

    Fd socket;
    std::size_t max_bytes = max_reply_bytes;
    std::string unread = {};  // untrusted
    bool closed = !socket;
};

}  // namespace ibp
