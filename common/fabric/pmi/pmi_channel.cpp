#include "fabric/pmi/pmi_channel.h"

#include <cerrno>

#include "text/text.h"

namespace ibp {
namespace {

RendezvousError lost(const std::string& cause) {
    return {false, "lost the connection to the launcher: " + cause};
}

RendezvousError too_late() { return {true, "the launcher did not answer in time"}; }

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

RendezvousFailure PmiChannel::send(const std::string& line, Deadline deadline) const {
    if (lines_.send_line(line, deadline)) return std::nullopt;
    return errno == EAGAIN ? too_late() : lost(error_text(errno));
}

PmiReceipt PmiChannel::receive(Deadline deadline) {
    if (const auto line = lines_.read_line(deadline)) return {PmiMessage(*line), std::nullopt};
    if (lines_.overflowed()) return {PmiMessage(), lost("it sent a line of over 1 MiB")};
    return {PmiMessage(), lines_.closed ? lost("it hung up") : too_late()};
}

}  // namespace ibp
