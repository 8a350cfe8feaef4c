#include "os/syslog.h"

#include <sys/socket.h>
#include <sys/syslog.h>
#include <sys/un.h>

#include "os/fd.h"

namespace ibp {

void send_to_syslog(const LogEntry& entry) {
    if (entry.line.empty()) return;
    const int priority = LOG_DAEMON | (entry.warning ? LOG_WARNING : LOG_INFO);
    const std::string message = "<" + std::to_string(priority) + ">ib-preflight: " + entry.line;
    const sockaddr_un address{AF_UNIX, "/dev/log"};
    for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
        const Fd log(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        if (connect(log.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
            // On a stream, a NUL ends the message.
            send(log.get(), message.c_str(), message.size() + (type == SOCK_STREAM ? 1 : 0),
                 MSG_NOSIGNAL);
            return;
        }
    }
}

}  // namespace ibp
