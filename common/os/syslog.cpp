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
    const Fd log(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sendto(log.get(), message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace ibp
