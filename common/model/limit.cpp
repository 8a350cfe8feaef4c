#include "model/limit.h"

namespace ibp {
namespace {

constexpr std::string_view prefixes = "KMGT";

bool means_unlimited(std::string_view text) {
    return one_of(lower(trim(text)), {"unlimited", "infinity", "-1"});
}

// The size in the largest unit that holds it exactly; the unit is empty for bytes.
std::pair<std::string, std::string> in_largest_unit(Limit size) {
    rlim_t value = value_of(size);
    std::string unit;
    for (const char prefix : prefixes) {
        if (value == 0 || value % KiB != 0) break;
        value /= KiB;
        unit = prefix;
    }
    return {std::to_string(value), unit};
}

}  // namespace

std::optional<Limit> parse_size(std::string_view text) {
    if (means_unlimited(text)) return Limit::unlimited;
    const auto quantity = to_quantity(text);
    if (!quantity) return std::nullopt;
    const auto amount = static_cast<rlim_t>(quantity->thousandths);
    const std::string& unit = quantity->unit;
    if (unit.empty()) return amount == 0 ? std::optional(Limit{0}) : std::nullopt;
    rlim_t scale = 1;
    if (!one_of(unit, {"b", "bytes"})) {
        const std::size_t power = lower(prefixes).find(unit[0]);
        if (power == std::string::npos || !one_of(unit.substr(1), {"", "b", "i", "ib"})) {
            return std::nullopt;
        }
        scale = KiB << (10 * power);
    }
    // Under 8 PiB, every size can also be written in bytes and read back.
    if (amount / 1000 >= (rlim_t{1} << 53) / scale) return std::nullopt;
    return Limit{amount / 1000 * scale + amount % 1000 * scale / 1000};
}

std::optional<Limit> parse_count(std::string_view text) {
    if (means_unlimited(text)) return Limit::unlimited;
    const auto count = to_number<rlim_t>(text);
    return count ? std::optional(Limit{*count}) : std::nullopt;
}

std::string canonical_size(Limit size) {
    if (size == Limit::unlimited || size == Limit{0}) return canonical_count(size);
    const auto [number, unit] = in_largest_unit(size);
    return number + (unit.empty() ? "B" : unit);
}

std::string canonical_count(Limit count) {
    return count == Limit::unlimited ? "unlimited" : std::to_string(value_of(count));
}

std::string describe_size(Limit size) {
    if (size == Limit::unlimited) return "unlimited";
    const auto [number, unit] = in_largest_unit(size);
    return number + " " + (unit.empty() ? "bytes" : unit + "iB");
}

}  // namespace ibp
