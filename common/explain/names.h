#pragma once

// The hosts and addresses in a line. Each result is empty where there is none, and otherwise holds
// only characters that a shell takes literally.

#include <string>
#include <string_view>

namespace ibp::explain {

// The short host name that the text starts with, after any spaces.
std::string_view host_at_start(std::string_view text);

// Who printed what stands at `at`: the nearest library's prefix, or else a launcher's label.
std::string_view speaker_of(std::string_view line, std::size_t at);

// The other end of a failed connection: a host, an address, or "LID 7".
std::string peer_of(std::string_view line);

// From NCCL's " ib0:10.0.0.7<0>".
std::string_view interface_address(std::string_view text);

}  // namespace ibp::explain
