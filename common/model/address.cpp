#include "model/address.h"

#include <arpa/inet.h>

namespace ibp {

std::optional<Gid> parse_gid(const std::string& text) {
    Gid gid{};
    const std::string as_ipv6 =
        contains(text, '.') && !contains(text, ':') ? "::ffff:" + text : text;
    return inet_pton(AF_INET6, as_ipv6.c_str(), gid.data()) == 1 ? std::optional(gid)
                                                                 : std::nullopt;
}

GidKind classify_gid(const Gid& gid, bool ethernet) {
    const auto is_zero = [&](int from, int to) {
        return std::count(gid.begin() + from, gid.begin() + to, 0) == to - from;
    };
    const bool link_local = gid[0] == 0xfe && gid[1] == 0x80;
    // On InfiniBand an empty entry keeps the subnet's prefix. On RoCE 2001:db8:1:: is an address.
    if (is_zero(8, 16) && (!ethernet || link_local || is_zero(0, 8))) return GidKind::empty;
    if (link_local) return GidKind::link_local;
    return is_zero(0, 10) && gid[10] == 0xff && gid[11] == 0xff ? GidKind::ipv4 : GidKind::routable;
}

std::string to_text(const Gid& gid) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const bool ipv4 = classify_gid(gid, true) == GidKind::ipv4;
    inet_ntop(ipv4 ? AF_INET : AF_INET6, &gid.at(ipv4 ? 12 : 0), text.data(), text.size());
    return text.data();
}

bool is_routable(const std::string& address) {
    const Gid gid = parse_gid(address).value_or(Gid());
    const GidKind kind = classify_gid(gid, true);
    if (kind != GidKind::ipv4) return kind == GidKind::routable && address != "::1";
    return gid[12] != 127 && (gid[12] != 169 || gid[13] != 254);
}

std::optional<bool> is_in_subnet(const Gid& address, const std::string& subnet) {
    const Strings parts = split(subnet, '/');
    if (parts.size() != 2) return std::nullopt;
    const bool ipv4 = !contains(subnet, ':');
    const auto network = parse_gid(parts[0]);
    const auto bits = to_number<std::size_t>(parts[1]);
    if (!network || !bits || *bits > (ipv4 ? 32 : 128)) return std::nullopt;
    if (ipv4 != (classify_gid(address, true) == GidKind::ipv4)) return false;
    for (std::size_t bit = 0; bit < (ipv4 ? 96 : 0) + *bits; ++bit) {
        if (((address.at(bit / 8) ^ network->at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
}

}  // namespace ibp
