#pragma once

// PMI-1's wire format: lines of name=value words on a socket, such as "cmd=put_result rc=0".

#include <map>
#include <string>
#include <string_view>

#include "fabric/pmi/rendezvous.h"
#include "os/channel.h"

namespace ibp {

// The map of ranks to nodes is one line, and takes a dozen bytes a node if they all differ.
inline constexpr std::size_t max_pmi_line_bytes = 1 << 20;

class PmiMessage {
public:
    explicit PmiMessage(std::string_view line = "");

    // Empty if the message has no such field.
    std::string operator[](const std::string& name) const;

private:
    std::map<std::string, std::string> fields_;
};

struct PmiReceipt {
    PmiMessage message;
    RendezvousFailure failure;
};

class PmiChannel {
public:
    explicit PmiChannel(Fd socket) : lines_{std::move(socket), max_pmi_line_bytes} {}

    RendezvousFailure send(const std::string& line, Deadline deadline) const;
    PmiReceipt receive(Deadline deadline);

private:
    Channel lines_;
};

}  // namespace ibp
