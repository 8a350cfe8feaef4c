// Each value is a piece of the text, behind '+' if another follows and behind '.' if not.

#include "fabric/mailbox.h"

namespace ibp::fabric {
namespace {

constexpr std::size_t piece_bytes = max_value_bytes - 1;
constexpr std::size_t max_pieces = max_message_bytes / piece_bytes + 1;

void require(const RendezvousFailure& failure) {
    if (failure) throw MeetingFailed(*failure);
}

std::string key_of(const std::string& key, std::size_t piece) {
    return key + "p" + std::to_string(piece);
}

}  // namespace

void Mailbox::put(const std::string& key, const std::string& text) {
    for (std::size_t piece = 0; piece < max_pieces; ++piece) {
        const bool last = (piece + 1) * piece_bytes >= text.size();
        const std::string value =
            (last ? "." : "+") + text.substr(piece * piece_bytes, piece_bytes);
        require(rendezvous.put(key_of(key, piece), value, deadline));
        if (last) return;
    }
}

void Mailbox::barrier() { require(rendezvous.barrier(deadline)); }

std::string Mailbox::get(std::uint32_t rank, const std::string& key) {
    std::string text;
    for (std::size_t piece = 0; piece < max_pieces; ++piece) {
        const RendezvousValue value =
            rendezvous.get(static_cast<int>(rank), key_of(key, piece), deadline);
        require(value.failure);
        if (value.text.empty()) break;
        text.append(value.text, 1);
        if (value.text[0] != '+') return text;
    }
    return "";
}

}  // namespace ibp::fabric
