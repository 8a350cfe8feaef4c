#pragma once

#include <sys/resource.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "text/text.h"

namespace ibp {

// The value of a resource limit: bytes, a count, or no limit.
enum class Limit : rlim_t { unlimited = RLIM_INFINITY };

inline constexpr rlim_t KiB = 1024;
inline constexpr rlim_t MiB = 1024 * KiB;

constexpr rlim_t value_of(Limit limit) { return static_cast<rlim_t>(limit); }

// "64K", "8 MiB", "16gb", "unlimited". A bare number other than 0 is no size.
std::optional<Limit> parse_size(std::string_view text);
std::optional<Limit> parse_count(std::string_view text);

// As a setting: "64K", "unlimited".
std::string canonical_size(Limit size);
std::string canonical_count(Limit count);
// For people: "64 KiB", "unlimited".
std::string describe_size(Limit size);

// Where a locked-memory limit came from.
struct Origin {
    enum Kind { unknown, propagation, daemon, pam, container, shell };

    Kind kind = unknown;
    std::string program = {};  // of a daemon
    std::string service = {};  // its systemd unit, if it has one
};

// In the order of the enum. Syslog and captures use these.
inline auto words_for(Origin::Kind /*unused*/) {
    return std::array{"unknown", "propagation", "daemon", "pam", "container", "shell"};
}

// What became of a job's limits.
struct Limits {
    Limit before = Limit::unlimited;   // the locked memory that the job would have had
    Limit memlock = Limit::unlimited;  // what it gets
    Limit hard = Limit::unlimited;
    bool blocked = false;  // the hard limit could not be raised
    Origin origin;
    Strings also_raised;  // "nofile=4096 nofile_was=1024"

    bool raised() const { return memlock > before; }
};

template <class Visit>
void keys(Origin& origin, Visit visit) {
    visit("kind", origin.kind);
    visit("program", origin.program);
    visit("service", origin.service);
}

template <class Visit>
void keys(Limits& limits, Visit visit) {
    visit("before", limits.before);
    visit("memlock", limits.memlock);
    visit("hard", limits.hard);
    visit("blocked", limits.blocked);
    visit("origin", limits.origin);
    visit("also_raised", limits.also_raised);
}

}  // namespace ibp
