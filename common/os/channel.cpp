#include "os/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace ibp {

bool Channel::send_line(const std::string& line, Deadline deadline) const {
    // In one piece, since Slurm's PMI takes whatever one read gives for one command.
    const std::string whole = line + "\n";
    for (std::string_view rest = whole; !rest.empty();) {
        const ssize_t size =
            send(socket.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && (errno != EAGAIN || deadline.passed())) return false;
        pollfd writable{socket.get(), POLLOUT, 0};
        if (size < 0) poll(&writable, 1, deadline.poll_timeout());
        rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    }
    return true;
}

std::optional<std::string> Channel::read_line(Deadline deadline) {
    std::size_t end = unread.find('\n');
    for (bool last_look = false; end == std::string::npos;) {
        if (last_look || closed || overflowed()) return std::nullopt;
        last_look = deadline.passed();
        pollfd readable{socket.get(), POLLIN, 0};
        poll(&readable, 1, deadline.poll_timeout());
        const std::size_t searched = unread.size();
        receive();
        end = unread.find('\n', searched);
    }
    std::string line = unread.substr(0, end);
    unread.erase(0, end + 1);
    return line;
}

void Channel::receive() {
    std::array<char, 4096> buffer;
    while (!closed && !overflowed()) {
        const ssize_t size = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) return;
        closed = size <= 0;
        if (!closed) unread.append(buffer.data(), static_cast<std::size_t>(size));
    }
}

}  // namespace ibp
