#pragma once

#include <sys/resource.h>

#include "model/keys.h"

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
    IBP_KEYS(kind, program, service)
};

IBP_WORDS(Origin::Kind, "unknown, propagation, daemon, pam, container, shell")

// What became of a job's limits.
struct Limits {
    Limit before = Limit::unlimited;   // the locked memory that the job would have had
    Limit memlock = Limit::unlimited;  // what it gets
    Limit hard = Limit::unlimited;
    bool blocked = false;  // the hard limit could not be raised
    Origin origin;
    Strings also_raised;  // "nofile=4096 nofile_was=1024"

    bool raised() const { return memlock > before; }
    IBP_KEYS(before, memlock, hard, blocked, origin, also_raised)
};

}  // namespace ibp
