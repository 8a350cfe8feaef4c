#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>
#include <string_view>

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

}  // namespace ibp
