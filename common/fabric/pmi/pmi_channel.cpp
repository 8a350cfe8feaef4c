#include "fabric/pmi/pmi_channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <climits>

#include "text/text.h"

namespace ibp {
namespace {

RendezvousError lost(const std::string& cause) {
    return {false, "lost the connection to the launcher: " + cause};
}

bool worth_retrying() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

PmiMessage::PmiMessage(std::string_view line) {
    for (const std::string& word : nonempty_pieces(line, ' ')) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos) continue;
        fields_.emplace(word.substr(0, equals), word.substr(equals + 1));
    }
}

std::string PmiMessage::operator[](const std::string& name) const {
    const auto field = fields_.find(name);
    return field == fields_.end() ? "" : field->second;
}

RendezvousFailure PmiChannel::wait_for(short event, Deadline deadline) const {
    pollfd ready{socket_.get(), event, 0};
    while (!deadline.passed()) {
        const auto left = std::min(deadline.left(), Milliseconds(INT_MAX));
        if (poll(&ready, 1, static_cast<int>(left.count())) > 0) return std::nullopt;
    }
    return RendezvousError{true, "the launcher did not answer in time"};
}

RendezvousFailure PmiChannel::send(const std::string& line, Deadline deadline) const {
    // In one piece, since Slurm takes whatever one read gives for one command.
    const std::string whole = line + "\n";
    for (std::string_view rest = whole; !rest.empty();) {
        const ssize_t size =
            ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size >= 0) {
            rest.remove_prefix(static_cast<std::size_t>(size));
        } else if (!worth_retrying()) {
            return lost(error_text(errno));
        } else if (auto failure = wait_for(POLLOUT, deadline)) {
            return failure;
        }
    }
    return std::nullopt;
}

PmiReceipt PmiChannel::receive(Deadline deadline) {
    std::size_t end = unread_.find('\n');
    while (end == std::string::npos) {
        if (unread_.size() > max_pmi_line_bytes) {
            return {PmiMessage(), lost("it sent a line of over 1 MiB")};
        }
        if (auto failure = wait_for(POLLIN, deadline)) return {PmiMessage(), failure};
        std::array<char, 4096> buffer{};
        const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size < 0 && worth_retrying()) continue;
        if (size <= 0) return {PmiMessage(), lost(size == 0 ? "it hung up" : error_text(errno))};
        const std::size_t searched = unread_.size();
        unread_.append(buffer.data(), static_cast<std::size_t>(size));
        end = unread_.find('\n', searched);
    }
    PmiReceipt receipt{PmiMessage(std::string_view(unread_).substr(0, end)), std::nullopt};
    unread_.erase(0, end + 1);
    return receipt;
}

}  // namespace ibp
