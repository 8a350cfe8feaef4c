#pragma once

// What `health` remembers from one run to the next. It is a stored format: see tests/stored.

#include "model/facts.h"

namespace ibp {

// Within a boot only the uptime is used, which no one can step.
struct Moment {
    std::string boot_id;
    std::int64_t uptime = 0;  // seconds
    std::int64_t time = 0;    // seconds since 1970
    IBP_KEYS(boot_id, uptime, time)
};

struct PortHistory {
    std::string card;    // its GUID and PCI address, which outlast a change of name
    std::string device;  // its name at the last reading
    bool active = false;
    bool was_active = false;  // at any reading
    bool answered = false;    // outlasts a reboot, which the values do not
    std::int64_t age = 0;     // of that reading, in seconds
    Reading reading;
    IBP_KEYS(card, device, active, was_active, answered, age, reading)
};

inline bool has_worked(const PortHistory& port) { return port.active || port.was_active; }

// All ages count back from `written`.
struct History {
    Moment written;
    std::vector<PortHistory> ports;
    int version = 0;  // of the file
    IBP_KEYS(version IBP_AS(history), written, ports)
};

std::string write_history(History history);
// Nothing if it is damaged, or of a later release.
std::optional<History> read_history(std::string_view text);

// The ports, as "mlx5_0:1", whose counters the driver has refused within the last day. Each
// refusal can cost a line in the kernel's log.
Strings refusing_ports(History history, const Moment& now);

// Whether any reading has found this port active.
bool has_seen_active(const History& history, const Adapter& adapter, int port);

// Takes the survey's readings into the history, and gives each of them its rises.
void remember(History& history, Survey& survey, const Moment& now);

}  // namespace ibp
